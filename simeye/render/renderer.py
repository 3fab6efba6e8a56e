"""What a renderer is: it turns one camera's View and some States into linear Radiance."""

from dataclasses import dataclass
from typing import Protocol

from simeye.arrays import Array
from simeye.eye.states import States
from simeye.render.view import View


@dataclass(frozen=True, eq=False)
class Radiance:
    """Glints are kept apart, because they saturate on a scale far below one sample."""

    image: Array  # (n, channel, height, width), W/m2/sr on the view's sample grid
    glints: Array  # (n, glint, GLINT_FIELDS)
    parts: Array | None  # (n, height, width), indices into tracer.PARTS


class Renderer(Protocol):
    """Light adds up: lights that are rendered apart sum to all of them together."""

    view: View

    def render(self, states: States, *, with_parts: bool = False) -> Radiance: ...
