"""What placing a layout's parts needs to know of the thing that carries them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from simeye.arrays import Array
from simeye.design.files import Record


class Carrier(Record):
    """A mount as its file describes it. `simeye.mounts` gives it its behaviour."""

    camera_defaults: ClassVar[Mapping[str, Any]] = {}
    unsearched_keys: ClassVar[tuple[str, ...]] = ()  # of a study, which its search cannot use
    # Its cameras film whole faces, and so take a capture's frames at any size up to their own.
    films_faces: ClassVar[bool] = False

    @abstractmethod
    def eye_for(self, position_mm: Array) -> Array:
        """Where the eye that a part serves usually is."""

    def aim_for(self, position_mm: Array) -> Array:
        """What a part looks at unless it says otherwise."""
        return self.eye_for(position_mm)

    def lights_view(self, light_mm: Array, camera_mm: Array) -> bool:
        """Whether a light in this place shines on what a camera in that place sees."""
        return True

    @property
    def length_unit(self) -> str:
        """Of the coordinates that a mechanical engineer works in."""
        return "mm"

    def mount_from_cad(self) -> Array:
        return np.eye(4)
