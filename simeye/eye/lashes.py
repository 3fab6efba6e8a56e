"""Eyelashes as curved strands that ride on the lid margins.

A strand is a row of points, each standing for a patch of hair. At study sizes a few thick
strands carry the same area as the real ones.
"""

from functools import lru_cache

import numpy as np

from simeye.arrays import Array, stream
from simeye.eye.anatomy import CORNER_SHIFT, Face, Lids, lid_edges, skin_at
from simeye.eye.compiled import inline
from simeye.eye.vectors import Vec, along, normalised
from simeye.eye.wearers import Eye

UPPER_COUNT, LOWER_COUNT = 150, 62
ROOT_THICKNESS_MM = 0.115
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
    place = np.sort(rng.uniform(-0.68 if upper else -0.55, 0.97, count))[:, None]
    # Neighbours lean together into tufts, more so under mascara.
    tuft = np.round(place * 13 + rng.normal(0, 0.15, place.shape)).astype(int)
    lean = (tuft / 13 - place) * (1.3 if lashes.mascara else 0.8) + rng.normal(0, 0.09, 40)[tuft]
    profile = 1 - 0.55 * ((place - 0.3) / 1.05) ** 2
    size = lashes.length_mm * (1.0 if upper else 0.58) * (1.15 if lashes.mascara else 1.0)
    length = size * profile * rng.uniform(0.55, 1.1, place.shape)
    lift = np.radians((lashes.lift_deg if upper else -8) + rng.normal(0, 9, place.shape))
    curl = np.radians((85 if lashes.mascara else 64) * rng.uniform(0.7, 1.3, place.shape))
    curl = curl * (1.0 if upper else 0.6)

    share = (np.arange(points) + 0.5) / points
    angle, away = lift + curl * share, 1.0 if upper else -1.0
    sideways = 0.12 + lean + rng.normal(0, 0.07, place.shape)
    sweep = 0.3 * place * share
    tangent = np.stack([sideways + sweep, away * np.sin(angle), np.cos(angle)])
    rise, reach = (np.cos(lift) - np.cos(angle)) / curl, (np.sin(angle) - np.sin(lift)) / curl
    offset = length * np.stack([share * (sideways + sweep / 2), away * rise, reach])
    thickness = ROOT_THICKNESS_MM * (1.0 if upper else 0.62) * (1.5 if lashes.mascara else 1.0)

    table = np.empty((ROWS, count, points))
    table[ACROSS] = place * eye.face.corner_half_span - CORNER_SHIFT
    table[IS_UPPER] = upper
    table[SET_BACK] = away * (rng.uniform(0, 0.45, place.shape))
    table[OFFSET : OFFSET + 3] = offset
    table[TANGENT : TANGENT + 3] = tangent / np.linalg.norm(tangent, axis=0)
    table[THICKNESS] = thickness * (1 - 0.85 * share)
    table[AREA] = table[THICKNESS] * length / points
    return table


@inline
def lash_root(face: Face, lids: Lids, across: float, is_upper: float, set_back: float) -> Vec:
    upper, lower = lid_edges(face, lids, across)
    return skin_at(face, across, (upper if is_upper > 0.5 else lower) + set_back)


@inline
def from_root(root: Vec, local: Vec) -> Vec:
    """A (sideways, up, outward) vector at a root, in the socket frame."""
    outward = normalised((root[0] * 0.55, root[1], root[2]))
    up = normalised((0.0, outward[2], -outward[1]))
    return along(along((local[0], 0.0, 0.0), up, local[1]), outward, local[2])
