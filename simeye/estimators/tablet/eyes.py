"""Finding a pair of eyes in a grey uint8 frame with Shiqi Yu's cascades. No face is needed.

A *box* is (x, y, side) in pixels: the centre and size of a cascade's square, which takes in the
brow. A *pair* is two boxes, (2, 3), the one on the image's left first. None means not found.
"""

import threading
from itertools import permutations, product

import cv2
import numpy as np

from simeye.arrays import Array

NO_EYE = "no eye found"
YU = ("righteye_2splits", "lefteye_2splits")  # a person's right eye is on the image's left
# Shameem Hameed's cascades cope better with thick frames and glare. Their boxes are centred on the
# eye, so they are enlarged and raised (by a share of the new side) to where Yu's would be.
RESERVES, RESERVE_GROWTH, RESERVE_RISE = ("eye_tree_eyeglasses", "eye"), 1.2, 0.15
SCALE_STEP, NEIGHBOURS = 1.1, 3
SIDES = (1 / 24, 1 / 4)  # the smallest and largest box, as shares of the frame's longer side
SPACING = (0.8, 2.2)  # between the boxes' centres, in box sides
MAX_SIZE_RATIO, MAX_TILT_DEG = 1.6, 25.0
SIDE_PER_SPACING = 0.7  # of a typical box

# A closer look: a levelled patch in which the expected box is LOOK_SIDE_PX wide. OpenCV tries
# every position only where a window is at least twice the cascade's own 20 pixels.
LOOK_SIDE_PX, LOOK_PATCH_PX, LOOK_SIDES_PX = 52, 92, (40, 68)
# Windows that must fire in a closer look, on each eye and on the two together.
HITS_TO_PURSUE, HITS_TO_ACCEPT = (2, 12), (6, 30)
MIN_SYMMETRY = 0.35  # 99.7% of real pairs have more; most of those seen in textures have less
PARTNER_SPACINGS = (1.3, 1.7, 1.0)  # where to look beside a lone eye, in its box's sides
ENOUGH_HITS = 12  # with fewer on an eye, the reserves are asked as well
MAX_CANDIDATES = 4

_local = threading.local()  # a cascade keeps the image it works on, so threads cannot share one


def _hits(name: str, image: Array, sides: tuple[float, float]) -> Array:
    """Every window (left, top, width, height) in which the cascade fires."""
    if not hasattr(_local, name):
        setattr(_local, name, cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml"))
    low, high = ((int(side),) * 2 for side in sides)
    found = getattr(_local, name).detectMultiScale(image, SCALE_STEP, 0, minSize=low, maxSize=high)
    return np.array(found, int).reshape(-1, 4)


def _boxes(windows: Array) -> Array:
    return np.column_stack([windows[:, :2] + (windows[:, 2:] - 1) / 2, windows[:, 2]])


def _grouped(windows: Array, neighbours: int) -> tuple[Array, Array]:
    """OpenCV's own grouping: the boxes, and the number of windows behind each."""
    grouped, votes = cv2.groupRectangles(windows.tolist(), neighbours, 0.2)
    return _boxes(np.reshape(grouped, (-1, 4))), np.ravel(votes)


def whole_frame_hits(frame: Array) -> list[Array]:
    """The windows of each of Yu's two cascades. This is the slow step."""
    longer = max(frame.shape)
    return [_hits(name, frame, (SIDES[0] * longer, SIDES[1] * longer)) for name in YU]


def _reserve_hits(image: Array, sides: tuple[float, float]) -> Array:
    smaller = (sides[0] / RESERVE_GROWTH, sides[1] / RESERVE_GROWTH)
    x, y, side = _boxes(np.vstack([_hits(name, image, smaller) for name in RESERVES])).T
    side = side * RESERVE_GROWTH
    corner = np.column_stack([x, y - RESERVE_RISE * side]) - (side[:, None] - 1) / 2
    return np.column_stack([corner, side, side]).round().astype(int)


def is_plausible(pair: Array) -> bool:
    """The size and symmetry checks: two like boxes, side by side and roughly level."""
    across, down = pair[1, :2] - pair[0, :2]
    sides = pair[:, 2]
    return bool(
        sides.max() <= MAX_SIZE_RATIO * sides.min()
        and SPACING[0] <= np.hypot(across, down) / sides.mean() <= SPACING[1]
        and abs(np.degrees(np.arctan2(down, across))) <= MAX_TILT_DEG
    )


def published_pair(frame: Array) -> Array | None:
    """As in the paper: one box from each cascade, the best supported pair that passes the checks."""
    first, second = (zip(*_grouped(h, NEIGHBOURS), strict=True) for h in whole_frame_hits(frame))
    pairs = [(m + n, np.array([a, b])) for (a, m), (b, n) in product(first, second)]
    plausible = [entry for entry in pairs if is_plausible(entry[1])]
    return max(plausible, key=lambda entry: entry[0])[1] if plausible else None


def find_pair(frame: Array) -> Array | None:
    """Either cascade may propose either eye, and a lone eye proposes its partner.

    Nothing is accepted until the cascades have fired on both eyes in a closer look.
    """
    windows = np.vstack(whole_frame_hits(frame))
    if (pair := _confirmed(frame, windows)) is not None:
        return pair
    # A cascade skips windows of low contrast, which a face against a bright wall is made of.
    clearer = cv2.createCLAHE(clipLimit=3.0).apply(frame)
    sides = (SIDES[0] * max(frame.shape), SIDES[1] * max(frame.shape))
    more = [windows, *whole_frame_hits(clearer), _reserve_hits(clearer, sides)]
    return _confirmed(frame, np.vstack(more))


def _confirmed(frame: Array, windows: Array) -> Array | None:
    boxes, votes = _grouped(windows, 1)
    order = np.argsort(-votes, kind="stable")[:MAX_CANDIDATES]
    boxes, votes = boxes[order], votes[order]
    indices = sorted(permutations(range(len(boxes)), 2), key=lambda two: -votes[list(two)].prod())
    pairs = [pair for two in indices if is_plausible(pair := boxes[list(two)])]
    partners = [
        np.array([box, box + np.array([way * spacing * box[2], 0, 0])])[::way]
        for box in boxes
        for spacing in PARTNER_SPACINGS
        for way in (1, -1)
    ]
    for guesses in (pairs, partners):
        looks = [look for guess in guesses if (look := _look(frame, guess, HITS_TO_PURSUE))]
        for _, pair in sorted(looks, key=lambda look: -look[0]):
            if (settled := follow_pair(frame, pair)) is not None:
                return settled
    return None


def follow_pair(frame: Array, near: Array) -> Array | None:
    """The eyes close to where they were last seen, in a few milliseconds."""
    look = _look(frame, near, HITS_TO_ACCEPT)
    return look[1] if look and _symmetry(frame, look[1]) >= MIN_SYMMETRY else None


def _symmetry(frame: Array, pair: Array) -> float:
    """The correlation of one eye's surroundings with the other's mirror image, shading removed."""
    size = (36, 20)
    mapping = image_from_patch(pair, pair[:, :2].mean(axis=0), spacing_px(pair) / 20, size)
    patch = cut(frame, mapping, size).astype(np.float32)
    detail = cv2.GaussianBlur(patch, (0, 0), 0.8) - cv2.GaussianBlur(patch, (0, 0), 3)
    mirrored = cv2.flip(detail, 1)[2:-2, 2:16]
    return float(cv2.matchTemplate(detail[:, :18], mirrored, cv2.TM_CCOEFF_NORMED).max())


def image_from_patch(pair: Array, centre: Array, scale: float, size_px: tuple[int, int]) -> Array:
    """The (2, 3) map of a patch that is level with the pair, at `scale` frame pixels per pixel."""
    along = pair[1, :2] - pair[0, :2]
    cosine, sine = scale * along / np.hypot(*along)
    turn = np.array([[cosine, -sine], [sine, cosine]])
    return np.column_stack([turn, centre - turn @ (np.subtract(size_px, 1) / 2)])


def cut(frame: Array, mapping: Array, size_px: tuple[int, int]) -> Array:
    """The patch of `image_from_patch`, averaged where it is much smaller than its source."""
    factor = max(round(np.hypot(*mapping[:, 0])), 1)
    shift = (1 / factor - 1) / 2
    finer = mapping @ np.array([[1 / factor, 0, shift], [0, 1 / factor, shift], [0, 0, 1]])
    patch = cv2.warpAffine(
        frame,
        finer,
        (size_px[0] * factor, size_px[1] * factor),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(patch, size_px, interpolation=cv2.INTER_AREA)


def spacing_px(pair: Array) -> float:
    return float(np.hypot(*(pair[1, :2] - pair[0, :2])))


def _look(frame: Array, guess: Array, needed: tuple[int, int]) -> tuple[float, Array] | None:
    """The strength of the evidence, and each box as the mean of all the windows that fire on it.

    That mean is far steadier than one detection on the whole frame's coarse grid.
    """
    scale, size = SIDE_PER_SPACING * spacing_px(guess) / LOOK_SIDE_PX, (LOOK_PATCH_PX,) * 2
    pair, counts = np.empty((2, 3)), []
    for eye, box in enumerate(guess):
        mapping = image_from_patch(guess, box[:2], scale, size)
        found = _patch_boxes(cv2.normalize(cut(frame, mapping, size), None, 0, 255, cv2.NORM_MINMAX))
        if len(found) < needed[0]:
            return None
        x, y, side = found.mean(axis=0)
        pair[eye] = *(mapping @ [x, y, 1]), side * scale
        counts.append(len(found))
    inside = ((pair[:, :2] >= 0) & (pair[:, :2] < frame.shape[::-1])).all()
    accepted = inside and sum(counts) >= needed[1] and is_plausible(pair)
    return (float(np.prod(counts)), pair) if accepted else None


def _patch_boxes(patch: Array) -> Array:
    """From both cascades, on the patch and on its mirror image, so that neither side is favoured."""
    searches = (
        lambda image: np.vstack([_hits(name, image, LOOK_SIDES_PX) for name in YU]),
        lambda image: _reserve_hits(image, LOOK_SIDES_PX),
    )
    found = np.empty((0, 3))
    for search in searches:
        if len(found) < ENOUGH_HITS:
            mirrored = _boxes(search(cv2.flip(patch, 1)))
            mirrored[:, 0] = LOOK_PATCH_PX - 1 - mirrored[:, 0]
            found = np.vstack([found, _boxes(search(patch)), mirrored])
    return found
