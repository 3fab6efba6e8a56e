"""`simeye train`."""

from dataclasses import dataclass, field
from pathlib import Path

from simeye import storage
from simeye.api import model_makers
from simeye.api.options import (
    ConditionsLike,
    LayoutLike,
    Options,
    PopulationLike,
    ProtocolLike,
    refuse_beside_model,
    refuse_simulating,
)
from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.estimators import estimator_class
from simeye.estimators.base import PixelRegressor, Progress, unreported
from simeye.evaluation.evidence import Evidence
from simeye.evaluation.intervals import Error
from simeye.evaluation.warnings import warnings
from simeye.hardware.model.saved import Model
from simeye.printable import Printable
from simeye.sources.recording import Recording


@dataclass(frozen=True)
class Training(Printable):
    """`error` is on frames that a model made in the same way had not seen.

    It is None, with what goes with it, where a calibration left nothing to test on.
    """

    file: str
    onnx: str | None
    estimator: str
    cameras: list[str]
    frames: int | None  # of the capture, that it was trained or calibrated on
    people: int | None  # in a population model
    multiply_adds: int | None  # for one frame, after pooling, of the model that was scored
    bytes: int | None  # of the weights that one frame reads, unquantised
    error: Error | None
    chance: Error | None
    split: str | None
    protocol: Evidence | None
    problems: tuple[str, ...]  # why the layout cannot be built
    notes: tuple[str, ...]
    model: Model = field(repr=False, compare=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.error is None or self.chance is None:
            return ()
        return warnings(self.problems, self.error.mean, self.chance.mean)


def train(
    layout: LayoutLike | None = None,
    *,
    out: str | Path,
    capture: str | Path | None = None,
    model: str | Path | Model | None = None,
    calibration: str | None = None,
    people: int | None = None,
    conditions: ConditionsLike | None = None,
    population: PopulationLike | None = None,
    protocol: ProtocolLike | None = None,
    onnx: str | Path | None = None,
    cropped: bool = False,
    subject: str | None = None,
    all_subjects: bool = False,
    resolution: int | None = None,
    estimator: str | None = None,
    split: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = unreported,
) -> Training:
    """Save a model, with an ONNX copy if `onnx` names a file.

    A layout alone gives a population model, trained in simulation. A capture gives one person's
    model: from scratch, or by personalising `model`. `all_subjects` fits one model to everyone in
    it, which is a population model if a `calibration` is named.
    """
    simulating = {
        "conditions": conditions, "population": population, "protocol": protocol, "people": people,
    }  # fmt: skip
    options = Options.of(
        calibration=calibration, resolution=resolution, estimator=estimator, split=split,
        seed=seed, workers=workers, **simulating,
    )  # fmt: skip
    if not isinstance(estimator, str | None):
        raise InputError("A file never holds code, so only a named estimator can be saved.")
    _check_outputs(Path(out), None if onnx is None else Path(onnx), options.estimator)
    if capture is None:
        if layout is None or model is not None or subject or all_subjects or cropped:
            raise InputError(
                "Give a layout alone, to train in simulation, or --capture with a recording."
            )
        made = model_makers.simulated(options.layout(layout), options, progress)
    else:
        refuse_simulating(simulating)
        if model is not None:
            refuse_beside_model(layout=layout, resolution=resolution, estimator=estimator)
        saved = Model.load(model) if isinstance(model, str | Path) else model
        given, whose = layout and Layout.load(layout), model_makers.Whose(subject, all_subjects)
        recording = Recording.open(capture, cropped or bool(saved and saved.header.cropped))
        try:
            made = (
                model_makers.personalised(recording, saved, whose, options)
                if saved
                else model_makers.from_capture(recording, given or None, whose, cropped, options)
            )
        except InputError as error:
            raise InputError(f"{capture}: {error}") from None
    result, tested = made.model, made.tested
    _require_exportable(onnx, result.estimator.name, result.estimator.formula is not None)
    with storage.whole(Path(out)) as draft:
        storage.fill(draft, result.file_content())
        if onnx is not None:
            storage.create(Path(onnx), result.onnx())
    return Training(
        file=str(out),
        onnx=None if onnx is None else str(onnx),
        estimator=result.estimator.name,
        cameras=[each.name for each in result.header.inputs],
        frames=made.frames,
        people=result.header.people,
        multiply_adds=made.scored.multiply_adds,
        bytes=made.scored.bytes,
        error=tested.error if tested else None,
        chance=tested.chance if tested else None,
        split=tested.evidence.split if tested else None,
        protocol=tested.evidence if tested else None,
        problems=made.problems,
        notes=made.notes,
        model=result,
    )


def _check_outputs(out: Path, onnx: Path | None, estimator: str) -> None:
    for path in filter(None, (out, onnx)):
        storage.require_unused(path)
    if out.suffix.lower() == ".onnx" or (onnx and onnx.resolve() == out.resolve()):
        raise InputError(f"{out}: --out is simeye's own model. Name the ONNX file with --onnx.")
    _require_exportable(onnx, estimator, issubclass(estimator_class(estimator), PixelRegressor))


def _require_exportable(onnx: str | Path | None, estimator: str, is_formula: bool) -> None:
    if onnx is not None and not is_formula:
        raise InputError(
            f"{onnx}: the {estimator} estimator searches each frame with OpenCV, which ONNX cannot "
            "hold. Leave out --onnx, or choose another --estimator."
        )
