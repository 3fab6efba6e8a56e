"""ONNX from a NumPy formula, by running it on arrays that note down what is done to them.

The exported graph is then the very code that predicts in Python, and cannot drift from it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import helper, numpy_helper

from simeye.arrays import Array

OPSET, IR_VERSION = 17, 8  # old enough for embedded runtimes
_OPERATORS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "matmul": "MatMul",
    "maximum": "Max", "exp": "Exp", "log": "Log", "tanh": "Tanh", "less_equal": "LessOrEqual",
}  # fmt: skip
_TO_THE_END = np.iinfo(np.int64).max


def _integers(*values: int) -> Array:
    return np.array(values, np.int64)


@dataclass
class _Graph:
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[onnx.TensorProto] = field(default_factory=list)

    def name_of(self, value: Any) -> str:
        if isinstance(value, _Traced):
            return value.name
        name = f"simeye/constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


@dataclass(eq=False)
class _Traced(NDArrayOperatorsMixin):
    """`example` is the value for one frame, from which NumPy works out each result's type."""

    graph: _Graph
    name: str
    example: Array

    def _node(self, operator: str, inputs: list[Any], example: Array, **options: Any) -> "_Traced":
        name = f"simeye/{operator}{len(self.graph.nodes)}"
        outputs = [name, f"{name}/indices"] if operator == "TopK" else [name]
        sources = [self.graph.name_of(value) for value in inputs]
        self.graph.nodes.append(helper.make_node(operator, sources, outputs, **options))
        return _Traced(self.graph, name, example)

    def astype(self, dtype: Any, copy: bool = True) -> "_Traced":
        if self.example.dtype == dtype:
            return self
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self._node("Cast", [self], self.example.astype(dtype), to=kind)

    def reshape(self, *shape: int) -> "_Traced":
        return self._node("Reshape", [self, _integers(*shape)], self.example.reshape(shape))

    def sum(self, axis: int, keepdims: bool) -> "_Traced":
        example = self.example.sum(axis=axis, keepdims=keepdims)
        return self._node("ReduceSum", [self, _integers(axis)], example, keepdims=int(keepdims))

    def __getitem__(self, spans: tuple[slice, ...]) -> "_Traced":
        starts = _integers(*(span.start or 0 for span in spans))
        ends = _integers(*(span.stop or _TO_THE_END for span in spans))
        return self._node("Slice", [self, starts, ends], self.example[spans])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> "_Traced":
        examples = [value.example if isinstance(value, _Traced) else value for value in inputs]
        dtype = np.result_type(*examples)
        cast = [v.astype(dtype) if isinstance(v, _Traced) else np.asarray(v, dtype) for v in inputs]
        return self._node(_OPERATORS[ufunc.__name__], cast, ufunc(*examples))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> "_Traced":
        if function is np.concatenate:
            example = np.concatenate([value.example for value in args[0]], **options)
            return self._node("Concat", args[0], example, **options)
        if function is np.take:
            example = np.take(self.example, args[1], **options)
            return self._node("Gather", [self, args[1].astype(np.int64)], example, **options)
        if function is np.partition:  # only the part up to the pivot
            count = _integers(args[1] + 1)
            return self._node("TopK", [self, count], self.example, largest=0, **options)
        return NotImplemented


def export(
    formula: Callable[[list[Any]], Any],
    examples: Mapping[str, Array],
    output: str,
    metadata: Mapping[str, str],
) -> bytes:
    """`formula` takes the inputs as a list. The first axis of each is a batch of any size."""

    def described(name: str, example: Array) -> onnx.ValueInfoProto:
        kind = helper.np_dtype_to_tensor_dtype(example.dtype)
        return helper.make_tensor_value_info(name, kind, ["frames", *example.shape[1:]])

    graph = _Graph()
    result = formula([_Traced(graph, *item) for item in examples.items()]).astype(np.float32)
    graph.nodes.append(helper.make_node("Identity", [result.name], [output]))
    inputs, outputs = [described(*i) for i in examples.items()], [described(output, result.example)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "gaze", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="simeye",
    )
    helper.set_model_props(model, dict(metadata))
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()
