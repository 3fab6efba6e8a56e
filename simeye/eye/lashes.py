"""Eyelashes as curved strands that ride on the lid margins.

A strand is a row of points, each standing for a patch of hair. At study sizes a few thick
strands carry the same area as the real ones.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from simeye.arrays import Array, stream
from simeye.eye.anatomy import Face, Lids
from simeye.eye.compiled import inline, single
from simeye.eye.lid_opening import CORNER_SHIFT_MM, lid_edges, skin_at
from simeye.eye.vectors import Vec, along, normalised
from simeye.eye.wearers import Eye


class Build(NamedTuple):
    """Factors on a plain upper lash."""

    length: float
    curl: float
    thickness: float


# All of these were judged by eye against real frames. Places are spans, as in `lid_opening`.
UPPER_COUNT, LOWER_COUNT = 150, 62
UPPER_FROM_SPAN, LOWER_FROM_SPAN, TO_SPAN, SET_BACK_MM = -0.68, -0.55, 0.97, 0.45
ROOT_THICKNESS_MM, TAPER = 0.115, 0.85
LONGEST_AT_SPAN, SHORTENING, SHORTENING_SPAN, LENGTH_RANGE = 0.3, 0.55, 1.05, (0.55, 1.1)
LOWER_LIFT_DEG, LIFT_SD_DEG, CURL_DEG, CURL_RANGE = -8, 9, 64, (0.7, 1.3)
PLAIN, LOWER, MASCARA = Build(1, 1, 1), Build(0.58, 0.6, 0.62), Build(1.15, 85 / CURL_DEG, 1.5)
# Leans are sideways slopes. Neighbours lean together into tufts, more so under mascara.
OUTWARD_LEAN, LEAN_SD, SWEEP_PER_SPAN, FAN = 0.12, 0.07, 0.3, single(0.55)
TUFTS_PER_SPAN, TUFT_MIXING, TUFT_LEAN_SD, TUFT_SLOTS = 13, 0.15, 0.09, 40
TUFT_PULL, MASCARA_TUFT_PULL = 0.8, 1.3
# The rows of a lash table. Offsets from the root, and tangents, are sideways, up and outward.
ACROSS, IS_UPPER, SET_BACK, OFFSET, TANGENT, AREA, THICKNESS, ROWS = 0, 1, 2, 3, 6, 9, 10, 11


@lru_cache(maxsize=64)
def strands(eye: Eye, points: int, merged_to: int | None = None) -> Array:
    """(ROWS, strand, point) float32, with neighbours joined if only `merged_to` are wanted."""
    rng = stream(eye.lashes.pattern, "lashes")
    lids = [_one_lid(eye, rng, upper, points) for upper in (True, False)]
    if merged_to is None:
        return np.concatenate(lids, axis=1).astype(np.float32)
    lower = merged_to // 4
    groups = np.array_split(lids[0], merged_to - lower, axis=1) + np.array_split(
        lids[1], lower, axis=1
    )
    table = np.stack([group.mean(axis=1) for group in groups], axis=1)
    table[AREA] = [group[AREA].sum(axis=0) for group in groups]
    return table.astype(np.float32)


def _one_lid(eye: Eye, rng: np.random.Generator, upper: bool, points: int) -> Array:
    lashes = eye.lashes
    count = round((UPPER_COUNT if upper else LOWER_COUNT) * lashes.density)
    build = Build(*np.multiply(PLAIN if upper else LOWER, MASCARA if lashes.mascara else PLAIN))
    first = UPPER_FROM_SPAN if upper else LOWER_FROM_SPAN
    place = np.sort(rng.uniform(first, TO_SPAN, count))[:, None]
    tuft = np.round(place * TUFTS_PER_SPAN + rng.normal(0, TUFT_MIXING, place.shape)).astype(int)
    pull = MASCARA_TUFT_PULL if lashes.mascara else TUFT_PULL
    lean = (tuft / TUFTS_PER_SPAN - place) * pull + rng.normal(0, TUFT_LEAN_SD, TUFT_SLOTS)[tuft]
    profile = 1 - SHORTENING * ((place - LONGEST_AT_SPAN) / SHORTENING_SPAN) ** 2
    length = lashes.length_mm * build.length * profile * rng.uniform(*LENGTH_RANGE, place.shape)
    lift = np.radians(
        rng.normal(lashes.lift_deg if upper else LOWER_LIFT_DEG, LIFT_SD_DEG, place.shape)
    )
    curl = np.radians(CURL_DEG * build.curl * rng.uniform(*CURL_RANGE, place.shape))

    share = (np.arange(points) + 0.5) / points
    angle, away = lift + curl * share, 1.0 if upper else -1.0
    sideways = OUTWARD_LEAN + lean + rng.normal(0, LEAN_SD, place.shape)
    sweep = SWEEP_PER_SPAN * place * share
    tangent = np.stack([sideways + sweep, away * np.sin(angle), np.cos(angle)])
    rise, reach = (np.cos(lift) - np.cos(angle)) / curl, (np.sin(angle) - np.sin(lift)) / curl
    offset = length * np.stack([share * (sideways + sweep / 2), away * rise, reach])

    table = np.empty((ROWS, count, points))
    table[ACROSS] = place * eye.face.corner_half_span - CORNER_SHIFT_MM
    table[IS_UPPER] = upper
    table[SET_BACK] = away * rng.uniform(0, SET_BACK_MM, place.shape)
    table[OFFSET : OFFSET + 3] = offset
    table[TANGENT : TANGENT + 3] = tangent / np.linalg.norm(tangent, axis=0)
    table[THICKNESS] = ROOT_THICKNESS_MM * build.thickness * (1 - TAPER * share)
    table[AREA] = table[THICKNESS] * length / points
    return table


@inline
def lash_root(face: Face, lids: Lids, across: float, is_upper: float, set_back: float) -> Vec:
    upper, lower = lid_edges(face, lids, across)
    return skin_at(face, across, (upper if is_upper > 0.5 else lower) + set_back)


@inline
def from_root(root: Vec, local: Vec) -> Vec:
    """A (sideways, up, outward) vector at a root, in the socket frame."""
    outward = normalised((root[0] * FAN, root[1], root[2]))
    up = normalised((0.0, outward[2], -outward[1]))
    return along(along((local[0], 0.0, 0.0), up, local[1]), outward, local[2])
