"""`Intrinsics.project` for compiled code, which projects lashes and glints frame by frame."""

from simeye.eye.compiled import inline
from simeye.eye.vectors import Vec, into, larger, sub
from simeye.render.scene import Moment


@inline
def project(lens: tuple[float, ...], now: Moment, p: Vec) -> tuple[float, float]:
    """The sample (column, row) of a socket-frame point; far off the image if the lens misses it."""
    fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6, max_tangent = lens
    local = into(now.camera, sub(p, now.origin))
    inverse = 1.0 / larger(local[2], 1e-3)
    x, y = local[0] * inverse, local[1] * inverse
    r2 = x * x + y * y
    gain = (1.0 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1.0 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    tangential = 2.0 * (p2 * x + p1 * y)
    column = fx * (x * (gain + tangential) + p2 * r2) + cx
    row = fy * (y * (gain + tangential) + p1 * r2) + cy
    visible = (local[2] > 1e-3) & (r2 < max_tangent * max_tangent)
    return (column if visible else -1e4), (row if visible else -1e4)
