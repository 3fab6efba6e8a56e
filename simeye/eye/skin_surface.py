"""The skin as one fixed surface, as if the eyes were shut: a head, a nose and the lids, blended.

Points are in the socket frame. The numbers here are shared by every face, and were judged by eye
against real frames; what differs between people is in `Face`. A feature with a fade of 0.05 per
mm has died away 20 mm from its centre.
"""

from simeye.eye.anatomy import Face
from simeye.eye.compiled import inline, single
from simeye.eye.vectors import Vec, along, bump, larger, length, smaller, smooth_min

# The head is an upright cylinder, as wide as it is deep for eyes ROUND_AT_HALF_IPD_MM off centre.
HEAD_RADIUS_MM, HEAD_AXIS_Z_MM, ROUND_AT_HALF_IPD_MM = single((80.0, -60.0, 34.5))
HEAD_CAUTION = single(0.85)  # relief steepens the surface, so its distance is understated
# Forehead and jaw curve back outside a level band.
LEVEL_Y_MM, LEVEL_HALF_HEIGHT_MM, RECEDING_PER_MM = single((-4.0, 30.0, 0.008))

BROW_FADE_PER_MM, FOREHEAD_FADE_SHARE = single((0.055, 0.15))  # the share is of its square
CHEEK_Y_MM, CHEEK_FADE_PER_MM = single((-30.0, 0.04))
SOCKET_CENTRE_MM, SOCKET_FADE_PER_MM = single(((-10.0, 1.0), (0.038, 0.047)))  # across, and up
HOOD_CENTRE_MM, HOOD_FADE_PER_MM = single(((2.0, 10.5), (0.05, 0.125)))

# The nose is a rounded ridge, which widens and curves forward below its root.
NOSE_ROOT_Y_MM, NOSE_LENGTH_MM, NOSE_WIDENING = single((4.0, 38.0, 0.075))
NOSE_SLOPE, NOSE_CURVE_PER_MM, NOSE_FLANK_SLOPE = single((0.2, 0.008, 0.15))
NOSE_TIP_Y_MM, NOSE_TOP_Y_MM, NOSE_TOP_TAPER = single((-30.0, 8.0, 0.4))
NOSE_BLEND_MM = single(9.0)

# The lids are a ball that reaches past the globe on the nasal side, over the caruncle.
LID_CENTRE_X_MM, LID_SQUEEZE, LID_BLEND_MM = single((-2.2, 0.88, 2.6))

GRADIENT_STEP_MM, CAUTIOUS_STEP = single((0.05, 0.7))
LEAST_SLOPE, GREATEST_SLOPE = single((0.45, 1.5))  # of the distance along a ray, for secant steps


@inline
def _mound(x: float, y: float, centre: tuple[float, float], fade: tuple[float, float]) -> float:
    across, up = (x - centre[0]) * fade[0], (y - centre[1]) * fade[1]
    return bump(across * across + up * up)


@inline
def _relief(face: Face, x: float, y: float) -> float:
    """How far brow, cheek, socket and hood stand out of the plain head."""
    to_brow = (y - face.brow_height) * BROW_FADE_PER_MM
    to_cheek = (y - CHEEK_Y_MM) * CHEEK_FADE_PER_MM
    brow = bump(to_brow * to_brow * (1.0 if to_brow < 0.0 else FOREHEAD_FADE_SHARE))
    beyond = larger(abs(y - LEVEL_Y_MM) - LEVEL_HALF_HEIGHT_MM, 0.0)
    return (
        face.brow_projection * brow
        + face.cheek * bump(to_cheek * to_cheek)
        - face.socket_depth * _mound(x, y, SOCKET_CENTRE_MM, SOCKET_FADE_PER_MM)
        + face.hood * _mound(x, y, HOOD_CENTRE_MM, HOOD_FADE_PER_MM)
        - RECEDING_PER_MM * beyond * beyond
    )


@inline
def _head_distance(face: Face, off_midline: float, y: float, z: float) -> float:
    ahead = z - HEAD_AXIS_Z_MM - _relief(face, off_midline - face.half_ipd, y)
    aside = off_midline * ROUND_AT_HALF_IPD_MM / face.half_ipd
    return (length((aside, 0.0, ahead)) - HEAD_RADIUS_MM) * HEAD_CAUTION


@inline
def _nose_distance(face: Face, off_midline: float, y: float, z: float) -> float:
    down = smaller(larger(NOSE_ROOT_Y_MM - y, 0.0), NOSE_LENGTH_MM)
    width = face.nose_half_width + NOSE_WIDENING * down
    ahead = z - (face.nose_root + down * (NOSE_SLOPE + NOSE_CURVE_PER_MM * down) - width)
    past_ends = larger(NOSE_TIP_Y_MM - y, 0.0) + larger(y - NOSE_TOP_Y_MM, 0.0) * NOSE_TOP_TAPER
    from_ridge = length((off_midline, past_ends, larger(ahead, 0.0)))
    return from_ridge - width + NOSE_FLANK_SLOPE * smaller(ahead, 0.0)


@inline
def lid_distance(face: Face, p: Vec) -> float:
    return length(((p[0] - LID_CENTRE_X_MM) * LID_SQUEEZE, p[1], p[2])) - face.lid_radius


@inline
def skin_distance(face: Face, p: Vec) -> float:
    """Roughly the distance to the skin, negative inside. Past the nose, `face` is mirrored."""
    off_midline, y, z = abs(p[0] + face.half_ipd), p[1], p[2]
    head, nose = _head_distance(face, off_midline, y, z), _nose_distance(face, off_midline, y, z)
    lids = lid_distance(face, (off_midline - face.half_ipd, y, z))
    return smooth_min(smooth_min(head, nose, NOSE_BLEND_MM), lids, LID_BLEND_MM)


@inline
def skin_gradient(face: Face, p: Vec, distance: float) -> Vec:
    """`distance` is `skin_distance` at `p`, which callers already have."""
    step = GRADIENT_STEP_MM
    return (
        (skin_distance(face, (p[0] + step, p[1], p[2])) - distance) / step,
        (skin_distance(face, (p[0], p[1] + step, p[2])) - distance) / step,
        (skin_distance(face, (p[0], p[1], p[2] + step)) - distance) / step,
    )


@inline
def march_step(distance: float, last_distance: float, last_step: float) -> float:
    """The next advance along a ray: a secant step, held back where the ray grazes the skin."""
    slope = (last_distance - distance) * last_step / (last_step * last_step + 1e-8)
    return distance / smaller(larger(slope, LEAST_SLOPE), GREATEST_SLOPE)


@inline
def skin_hit(face: Face, origin: Vec, ray: Vec, steps: int) -> float:
    """The distance along a ray that must hit the skin, by cautious steps."""
    reach = 0.0
    for _ in range(steps):
        reach += CAUTIOUS_STEP * skin_distance(face, along(origin, ray, reach))
    return reach
