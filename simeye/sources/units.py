"""Whether labels can be in the unit that their column names.

Labels in a smaller unit make every error look smaller, so each check says why not, or gives None.
"""

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Unit
from simeye.design import geometry
from simeye.sources.settings import SETTINGS_FILE, Screen

MIN_PLACES = 3  # fewer distinct labels say nothing by their spread
# Gaze in radians (to 72 degrees each way), shares of a screen, and metres on one all span less.
# No protocol does in degrees, pixels or centimetres.
MIN_SPAN = 2.5
MAX_MEDIAN_DEG = 60.0  # from straight ahead; eyes turn about 55 degrees at most
MIN_SPAN_PX = 100.0  # a monitor spans fewer centimetres, and targets in pixels span more
MAX_SPAN_CM = 400.0  # a wall; a screen's pixels span more
# The longer side of a phone at arm's length fills 11 degrees, and of an ultrawide monitor 100.
# Centimetres for millimetres in just the size, or just the distance, fall outside this range.
SCREEN_DEG = (9.0, 130.0)
MAX_PIXEL_ASPECT = 1.5  # a 4:3 mode stretched over 16:9 has 1.33; swapped sides give at least 1.78
OFF_SCREEN_MARGIN, OFF_SCREEN_ROWS = 0.05, 0.1  # shares of the screen's side, and of the labels
# Targets in the top left quarter only are in a larger unit. Four of a 3x3 grid do lie there.
CORNER_SHARE, CORNER_PLACES = 0.5, 5


def of_angles(labels_deg: Array) -> str | None:
    if _is_sideways(labels_deg):
        return (
            f"most lie over {MAX_MEDIAN_DEG:.0f} degrees from straight ahead, further than eyes "
            "turn. They may be pixels, or count from another axis"
        )
    if _is_tiny(labels_deg) and np.abs(labels_deg).max() <= np.pi:
        return (
            f"they span only {_span(labels_deg):.2g} degrees, so they are probably radians or "
            "parts of a unit vector. Multiply radians by 57.2958, and give a vector as x_mm, "
            "y_mm and z_mm"
        )
    return None


def of_points(labels_deg: Array) -> str | None:
    """Given their directions, which any one unit leaves the same."""
    if _is_sideways(labels_deg):
        found = f"most lie over {MAX_MEDIAN_DEG:.0f} degrees from straight ahead"
    elif _is_tiny(labels_deg):
        found = f"their directions span only {_span(labels_deg):.2g} degrees"
    else:
        return None
    return f"{found}, so z_mm is probably in another unit than the others, or is not the axis ahead"


def of_places(places: Array, unit: Unit) -> str | None:
    """On a screen of unknown size."""
    if _is_tiny(places):
        return (
            f"they span only {_span(places):.2g} {unit}, so they are probably shares of the screen "
            "or metres. Multiply them by the screen's size, or convert them"
        )
    if unit == "px" and _is_tiny(places, MIN_SPAN_PX) and (places % 1).any():
        return (
            f"they are fractions and span only {_span(places):.0f} px, so they are probably "
            "centimetres. Call the columns screen_x_cm and screen_y_cm"
        )
    if unit == "cm" and _span(places) > MAX_SPAN_CM:
        return (
            f"they span {_span(places):.0f} cm, so they are probably pixels. Call the columns "
            "screen_x_px and screen_y_px"
        )
    return None


def of_places_on(screen: Screen, places_mm: Array) -> str | None:
    shares = places_mm / screen.size_mm
    if fault := _of_screen(screen):
        return f"the [screen] of {SETTINGS_FILE} {fault}"
    reach = "they run from {:.0%} to {:.0%} of the width and {:.0%} to {:.0%} of the height".format(
        *np.ravel([shares.min(axis=0), shares.max(axis=0)], "F")
    )
    reach += f" of the [screen] in {SETTINGS_FILE}"
    if (np.abs(shares - 0.5) > 0.5 + OFF_SCREEN_MARGIN).any(axis=1).mean() > OFF_SCREEN_ROWS:
        if shares.min() < -OFF_SCREEN_MARGIN:
            return f"{reach}, so they probably count from its centre. Count from its top left"
        return f"{reach}. Check their unit, the order of x and y, and the screen's size"
    in_corner = shares.max() <= CORNER_SHARE and _places(shares) >= CORNER_PLACES
    if in_corner or (_is_tiny(places_mm) and shares.max() <= CORNER_SHARE):
        return (
            f"{reach}, so they are probably in a larger unit: shares of the screen, metres, "
            "centimetres, or a browser's pixels. Check the unit, and the screen's size"
        )
    return None


def _of_screen(screen: Screen) -> str | None:
    if screen.size_px is not None:
        pitches = np.divide(screen.size_mm, screen.size_px)
        if pitches.max() > MAX_PIXEL_ASPECT * pitches.min():
            return "has another shape in size_mm than in size_px. Give both as [width, height]"
    if screen.distance_mm is not None:
        filled = 2 * np.degrees(np.arctan(max(screen.size_mm) / 2 / screen.distance_mm))
        if not SCREEN_DEG[0] <= filled <= SCREEN_DEG[1]:
            return (
                f"would fill {filled:.1f} degrees of the view, so its size_mm or distance_mm is "
                "probably not in millimetres"
            )
    return None


def _span(labels: Array) -> float:
    return float(np.ptp(labels, axis=0).max())


def _places(labels: Array) -> int:
    return len(np.unique(labels, axis=0))


def _is_tiny(labels: Array, least: float = MIN_SPAN) -> bool:
    return _span(labels) < least and _places(labels) >= MIN_PLACES


def _is_sideways(labels_deg: Array) -> bool:
    ahead = geometry.direction(labels_deg)[:, 2]
    return bool(np.median(ahead) < np.cos(np.radians(MAX_MEDIAN_DEG)))
