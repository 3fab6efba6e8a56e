"""The scratch memory that a block of rays is traced in.

Each quantity has one row, and every stage is a short loop over the rays of the block. The rows lie
at fixed offsets in one flat array, so LLVM sees that they do not overlap, and vectorises. Long
loops are slower than several short ones, which the processor can overlap.
"""

from simeye.arrays import Array
from simeye.eye.compiled import inline
from simeye.eye.vectors import Vec

BLOCK = 160

# Vectors take three rows each. IRIS_POINT is in the eye's own frame; TOWARD points at a lamp.
RAY, SKIN_POINT, SKIN_NORMAL, EYE_POINT, EYE_NORMAL, IRIS_POINT, TOWARD = range(0, 21, 3)
# Four rows each: across and up on the lids' chart, and the upper and lower margin there.
SKIN_CHART, EYE_CHART = 21, 25
(
    SPREAD,  # the angle between neighbouring rays
    SKIN_REACH,  # distance along the ray
    DISTANCE,  # to the skin, while marching
    LAST_DISTANCE,
    LAST_STEP,
    EYE_REACH,
    EYE_GAP,
    EYE_SLANT,  # how much the footprint is stretched by the slope of the eyeball
    NEAR_LIDS,  # this and the next seven are shares, from 0 to 1
    ON_FACE,  # not background
    OPEN,  # inside the lid opening
    ON_EYE,  # eye rather than skin or lid margin
    ON_CORNEA,
    ON_CARUNCLE,
    IN_PUPIL,  # of the cornea's share
    UNSHADOWED,  # of the current lamp, by the face and the frame
    SKIN_TONE,  # factors on a tissue's albedo
    IRIS_TONE,
    SCLERA_TONE,
    SKIN_FLUSH,  # blends toward a second tissue
    SKIN_HAIR,
    SCLERA_FLUSH,
    IRIS_INNER,
    SKIN_GLOSS,
    SKIN_OPENNESS,  # how much of the sky the point sees
    EYE_OPENNESS,
    ARRIVING,  # irradiance from the current lamp, were the surface to face it
    SKIN_LIGHT,  # irradiance
    SKIN_FILL,  # irradiance that arrives by way of other skin
    EYE_LIGHT,
    SKIN_SHEEN,  # mirrored radiance, times pi
    EYE_SHEEN,
    ROWS,
) = range(29, 62)


@inline
def get(block: Array, row: int, i: int) -> float:
    return block[row * BLOCK + i]


@inline
def put(block: Array, row: int, i: int, value: float) -> None:
    block[row * BLOCK + i] = value


@inline
def gain(block: Array, row: int, i: int, value: float) -> None:
    block[row * BLOCK + i] += value


@inline
def times(block: Array, row: int, i: int, factor: float) -> None:
    block[row * BLOCK + i] *= factor


@inline
def blend(block: Array, row: int, i: int, value: float, share: float) -> None:
    block[row * BLOCK + i] += (value - block[row * BLOCK + i]) * share


@inline
def get3(block: Array, row: int, i: int) -> Vec:
    return (get(block, row, i), get(block, row + 1, i), get(block, row + 2, i))


@inline
def get4(block: Array, row: int, i: int) -> tuple[float, float, float, float]:
    x, y, z = get3(block, row, i)
    return (x, y, z, get(block, row + 3, i))


@inline
def put2(block: Array, row: int, i: int, value: tuple[float, float]) -> None:
    put(block, row, i, value[0])
    put(block, row + 1, i, value[1])


@inline
def put3(block: Array, row: int, i: int, value: Vec) -> None:
    put(block, row, i, value[0])
    put(block, row + 1, i, value[1])
    put(block, row + 2, i, value[2])


@inline
def footprint(block: Array, reach_row: int, i: int) -> float:
    """The width in mm of a sample, at the distance in `reach_row`."""
    return (abs(get(block, reach_row, i)) + 0.01) * get(block, SPREAD, i)
