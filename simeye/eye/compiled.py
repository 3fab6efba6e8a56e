"""Decorators for single-precision numba code that LLVM can vectorise.

One double-precision constant halves the vector width of a whole loop, so both decorators turn
a function's float literals into float32. Inside such a function, write ``2.0`` and never ``2``:
numba widens an integer times a float32. Named constants must be `np.float32` themselves.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from simeye.package import code_digest

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"fastmath": True, "error_model": "numpy", "nogil": True}


def single(value: Any) -> Any:
    """A float, or a tuple of them, in single precision."""
    if isinstance(value, tuple):
        return tuple(map(single, value))
    return np.float32(value) if isinstance(value, float) else value


def _in_single_precision(function: Function) -> Function:
    function.__code__ = function.__code__.replace(co_consts=single(function.__code__.co_consts))
    return function


def inline(function: Function) -> Function:
    """A helper that is compiled into its callers."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(_in_single_precision(function)))


def kernel(function: Function) -> Function:
    """An entry point, cached on disk where there is somewhere to write."""
    # numba notices edits to a kernel's own file only, so the cache is named for all of the code.
    function.__qualname__ += "_" + code_digest("eye", "render")
    function = _in_single_precision(function)
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))
