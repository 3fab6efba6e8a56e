"""A plain grid of layouts, in place of a search."""

from typing import Annotated, TypeAlias

from pydantic import Field

from simeye.design.files import (
    Record,
    Several,
    named,
)
from simeye.design.layout import MAX_CAMERAS, FieldOfView, Layout
from simeye.design.sensor import SensorReference

MAX_SEARCHED_SIDE_PX = 128
Count: TypeAlias = Annotated[int, Field(ge=1, le=MAX_CAMERAS)]
SearchedSide: TypeAlias = Annotated[int, Field(ge=1, le=MAX_SEARCHED_SIDE_PX)]


class Sweep(Record):
    """Every combination of the listed values; an empty list keeps each layout's own."""

    layouts: Several[Annotated[Layout, named(Layout)]] = ()
    cameras: Several[Count] = ()  # every subset with this many of a layout's cameras
    resolution_px: Several[SearchedSide] = ()
    fov_deg: Several[FieldOfView] = ()
    sensors: Several[SensorReference] = ()
