"""What carries the parts. No code outside this package asks which kind of mount it has."""

from typing import Any

from simeye.design.frame import Frame
from simeye.design.mounted import Mounted
from simeye.design.tablet import Tablet
from simeye.mounts.base import Mount
from simeye.mounts.glasses.mount import Glasses
from simeye.mounts.tablet.mount import HeldTablet

_MOUNTS: dict[type, Any] = {Frame: Glasses, Tablet: HeldTablet}


def mount_of(design: Mounted) -> Mount:
    """Of a layout or a study."""
    return _MOUNTS[type(design.carrier)](design.carrier)
