"""`simeye train`."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from simeye import storage
from simeye.api.options import LayoutLike, Options
from simeye.arrays import Array
from simeye.dataset import splits
from simeye.dataset.dataset import ESTIMATES, Dataset
from simeye.design.estimators import calibration_targets
from simeye.design.files import suggestion
from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.estimators import estimator_class, resolved
from simeye.estimators.base import PixelRegressor
from simeye.evaluation.cluster import cores
from simeye.evaluation.intervals import Error
from simeye.evaluation.scoring import Evidence, score
from simeye.evaluation.warnings import flags, warnings
from simeye.hardware.model.inputs import Input
from simeye.hardware.model.saved import Header, Model
from simeye.printable import Printable
from simeye.sources.recording import Recording


@dataclass(frozen=True)
class Training(Printable):
    """`error` is of models trained in the same way on part of the frames; the saved one has all."""

    file: str
    onnx: str | None
    estimator: str
    cameras: list[str]
    frames: int
    error: Error
    chance: Error
    split: str
    protocol: Evidence
    notes: tuple[str, ...]
    model: Model = field(repr=False, compare=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings((), self.error.mean, self.chance.mean)


def train(
    layout: LayoutLike | None = None,
    *,
    capture: str | Path,
    out: str | Path,
    onnx: str | Path | None = None,
    cropped: bool = False,
    subject: str | None = None,
    all_subjects: bool = False,
    resolution: int | None = None,
    estimator: str | None = None,
    split: str | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> Training:
    """Fit one person's model to a capture and save it, with an ONNX copy if `onnx` names a file.

    `all_subjects` fits one model to everyone, and tests it on people that it has not seen.
    """
    options = Options.of(
        resolution=resolution, estimator=estimator, split=split, seed=seed, workers=workers
    )
    if calibration_targets(options.estimator):
        raise InputError(
            f"{options.estimator} reads labels as it predicts, so it is only for evaluation. "
            "Train --estimator screen on that person's frames."
        )
    recording = Recording.open(capture, cropped)
    options = options.changed(estimator=resolved(options.estimator, recording.data))
    kind, given = (
        estimator_class(options.estimator),
        None if layout is None else Layout.load(layout),
    )
    _check_outputs(Path(out), None if onnx is None else Path(onnx), options.estimator)
    whole = recording.through(given, options.resolution, kind.full_resolution)[1]
    try:
        data = whole.select(_rows(whole, subject, all_subjects))
        row = int(whole.usable.argmax())
        names = [name for stack in whole.stacks or [tuple(whole.images)] for name in stack]
        inputs = tuple(Input.of(name, whole.images[name], row) for name in names)
        for each in (each for each in inputs if each.native_px == (1, 1)):
            raise InputError(
                f"The signal '{each.name}' is scaled by this capture's own range, so a model of it "
                "would be wrong on any other. Leave it out of the layout."
            )
        people = np.unique(data.subject[data.usable]).tolist()
        if len(people) > 1 and options.split not in (None, "subject"):
            raise InputError("One model of several people is tested by --split subject.")
        how = "subject" if len(people) > 1 else options.split
        tested = score(data, options.estimator, how, options.seed, options.workers or cores())
        data = kind.prepare(data.select(data.usable))
        data = data.select(data.usable)
        fitted = kind(options.seed).fit(data, splits.groups(data, tested.evidence.split))
        caution = flags((), tested.error.mean, tested.chance.mean)
        header = Header(
            estimator=fitted.name,
            unit=data.unit,
            cropped=cropped,
            inputs=inputs,
            subjects=tuple(map(str, people)),
            error=f"{caution}: {tested.error}" if caution else str(tested.error),
            protocol=str(tested.evidence),
        )
        model = Model.of(header, fitted, data)
    except InputError as error:
        raise InputError(f"{capture}: {error}") from None
    with storage.whole(Path(out)) as draft:
        storage.fill(draft, model.file_content())
        if onnx is not None:
            storage.create(Path(onnx), model.onnx())
    cautions = {
        "The error does not show what happens when the device is taken off and put on again.": (
            tested.evidence.split not in ("session", "subject")
        ),
        "The labels are the device's own estimates, so the error is the distance from those.": (
            data.label_source == ESTIMATES
        ),
    }
    return Training(
        file=str(out),
        onnx=None if onnx is None else str(onnx),
        estimator=fitted.name,
        cameras=names,
        frames=len(data),
        error=tested.error,
        chance=tested.chance,
        split=tested.evidence.split,
        protocol=tested.evidence,
        notes=(*(note for note, applies in cautions.items() if applies), *data.problems),
        model=model,
    )


def _check_outputs(out: Path, onnx: Path | None, estimator: str) -> None:
    for path in filter(None, (out, onnx)):
        storage.require_unused(path)
    if out.suffix.lower() == ".onnx" or (onnx and onnx.resolve() == out.resolve()):
        raise InputError(f"{out}: --out is simeye's own model. Name the ONNX file with --onnx.")
    if onnx and estimator != "auto" and not issubclass(estimator_class(estimator), PixelRegressor):
        raise InputError(
            f"{onnx}: the {estimator} estimator searches each frame with OpenCV, which ONNX cannot "
            "hold. Leave out --onnx, or choose another --estimator."
        )


def _rows(data: Dataset, subject: str | None, all_subjects: bool) -> Array:
    people = np.char.lower(data.subject.astype(str))
    known = np.unique(people[data.usable]).tolist()
    if subject is None:
        if len(known) > 1 and not all_subjects:
            raise InputError(
                f"Holds {len(known)} people ({', '.join(known[:20])}). Name one with --subject, "
                "or ask for one model of everyone with --all-subjects."
            )
        return np.arange(len(data))
    if all_subjects:
        raise InputError("Give --subject or --all-subjects, not both.")
    if subject.lower() not in known:
        raise InputError(f"Has no usable frame of '{subject}'. {suggestion(subject, known)}")
    return np.flatnonzero(people == subject.lower())
