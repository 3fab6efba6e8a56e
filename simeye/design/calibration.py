"""How a tracker is made to fit one person, by the names that files and options use."""

import re
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator

from simeye.design.estimators import calibration_targets

FROM_SCRATCH, NO_CALIBRATION, USUAL_CALIBRATION = "from-scratch", "none", "9-point"
ALL_FRAMES, EVERY_FRAME = "all-frames", -1  # a population model with the wearer's training frames
# A pupil's place means little from one face to the next, so nobody trains these on a population.
FITTED_TO_ONE_EYE = ("pupil", "pupil-7")
MAX_POINTS = 99


def _spelt(value: Any) -> str:
    text = re.sub(r"[\s_]+", "-", str(value).strip().lower())
    if text in (FROM_SCRATCH, NO_CALIBRATION, ALL_FRAMES):
        return text
    count = re.fullmatch(r"(\d{1,9})(-?points?)?", text)
    if count is None or int(count[1]) > MAX_POINTS:
        raise ValueError(
            f"'{value}' is not none, from-scratch, all-frames, or N-point with N up to "
            f"{MAX_POINTS}, such as 9-point"
        )
    return with_points(int(count[1]))


Calibration: TypeAlias = Annotated[str, BeforeValidator(_spelt)]


def with_points(points: int) -> str:
    return f"{points}-point" if points else NO_CALIBRATION


def points_of(calibration: str) -> int | None:
    """The targets that correct a population model, or None where there is no such model."""
    named = {FROM_SCRATCH: None, NO_CALIBRATION: 0, ALL_FRAMES: EVERY_FRAME}
    return named[calibration] if calibration in named else int(calibration.removesuffix("-point"))


def named_by(estimator: str) -> str | None:
    """The calibration that `screen-N` stands for."""
    targets = calibration_targets(estimator)
    return with_points(targets) if targets else None
