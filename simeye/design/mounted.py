"""The keys by which a layout or a study names its mount."""

from typing import Any

from pydantic import Field

from simeye.design.carrier import Carrier
from simeye.design.files import Document
from simeye.design.frame import Frame, FrameReference
from simeye.design.tablet import Tablet

_TABLES: dict[str, type[Carrier]] = {"tablet": Tablet}  # each takes the place of the frame


class Mounted(Document):
    frame: FrameReference = Field(default_factory=lambda: Frame.shipped("classic"))
    tablet: Tablet | None = None

    @staticmethod
    def carrier_in(table: dict[str, Any]) -> type[Carrier]:
        """The kind that a file asks for, before the file is validated."""
        return next((kind for key, kind in _TABLES.items() if table.get(key) is not None), Frame)

    @property
    def carrier(self) -> Carrier:
        return next(filter(None, (getattr(self, key) for key in _TABLES)), self.frame)

    @property
    def mounting(self) -> dict[str, Any]:
        """The keys that put another layout on the same mount."""
        return {key: getattr(self, key) for key in ("frame", *_TABLES)}
