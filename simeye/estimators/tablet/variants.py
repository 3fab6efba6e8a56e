"""The class behind each name in `design.estimators`."""

from functools import cache

from simeye.design.estimators import TABLETGAZE
from simeye.estimators.tablet.front import FrontEstimator
from simeye.estimators.tablet.published import TabletGaze
from simeye.estimators.tablet.screen import Screen


@cache
def variant(name: str) -> type[FrontEstimator]:
    if name in TABLETGAZE:
        choices = zip(("feature", "regressor", "uses_position"), TABLETGAZE[name], strict=True)
        return type("TabletGaze", (TabletGaze,), {"name": name, **dict(choices)})
    return Screen
