"""The names by which files and options ask for an estimator."""

import re
from itertools import product
from typing import Annotated, TypeAlias

from pydantic import AfterValidator

from simeye.design.files import AnyCase, suggestion

NEAR_EYE = (
    "auto",
    "network",
    "blend",
    "convolutional",
    "kernel-ridge",
    "invisibleeye",
    "knn",
    "pupil",
    "pupil-7",
)
FEATURES = ("intensity", "log", "lbp", "hog", "mhog")
REGRESSORS = ("knn", "forest", "gp", "svr")
# Each variant of the TabletGaze pipeline: its feature, its regressor, and whether the regressor
# also sees where the eyes are in the frame.
TABLETGAZE = {
    stem + "-position" * position: (feature, regressor, position)
    for feature, regressor, position in product(FEATURES, REGRESSORS, (False, True))
    for stem in [f"tabletgaze-{feature}-{regressor}"]
    + ["tabletgaze"] * ((feature, regressor) == ("mhog", "forest"))
}
_SCREEN = re.compile(r"screen(?:-([1-9]\d?))?")


def calibration_targets(name: str) -> int | None:
    """0 for `screen`, N for `screen-N`, and None for any other estimator."""
    match = _SCREEN.fullmatch(name)
    return int(match[1] or 0) if match else None


def is_for_screens(name: str) -> bool:
    """Whether the estimator looks for a face's eyes in a front camera's whole frames."""
    return name in TABLETGAZE or calibration_targets(name) is not None


def _known(name: str) -> str:
    if name in NEAR_EYE or is_for_screens(name):
        return name
    if name.startswith("screen-"):
        advice = "Write screen-N, with N from 1 to 99 calibration targets."
    elif name.startswith("tabletgaze-"):
        advice = (
            f"{suggestion(name, TABLETGAZE)} The features are {', '.join(FEATURES)}, "
            f"and the regressors {', '.join(REGRESSORS)}."
        )
    else:
        advice = suggestion(name, (*NEAR_EYE, "tabletgaze", "screen"))
    raise ValueError(f"unknown estimator '{name}'. {advice}")


EstimatorName: TypeAlias = AnyCase[Annotated[str, AfterValidator(_known)]]
