"""Histograms of oriented gradients over any set of cells, by integral histograms."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from simeye.arrays import Array
from simeye.eye.compiled import inline, kernel

BINS = 9  # of signed orientation, which tells a dark iris on white from white on dark
# Blocks across and down at each level, 2x2 cells a block: 35 blocks and 1,260 values an eye.
LEVELS = ((1, 2), (3, 1), (3, 2), (6, 4))
_BLOCK, _LAST_BIN = 4 * BINS, np.float32(BINS - 1)
_COTANGENTS = tuple(np.float32(1 / np.tan(2 * np.pi * k / BINS)) for k in range(1, BINS // 2 + 1))


@cache
def level_blocks(height: int, width: int, levels: tuple[tuple[int, int], ...] = LEVELS) -> Array:
    """Per block, its three row edges and its three column edges: (blocks, 2, 3)."""
    blocks = []
    for across, down in levels:
        rows = np.linspace(0, height, 2 * down + 1).round()
        columns = np.linspace(0, width, 2 * across + 1).round()
        blocks += [
            (rows[2 * j : 2 * j + 3], columns[2 * i : 2 * i + 3])
            for j in range(down)
            for i in range(across)
        ]
    return np.array(blocks, np.int64)


@cache
def sliding_blocks(height: int, width: int, cell_px: int) -> Array:
    """Dalal and Triggs's blocks, which overlap by a cell."""
    edges = cell_px * np.arange(3)
    tops, lefts = (range(0, size - 2 * cell_px + 1, cell_px) for size in (height, width))
    return np.array([(top + edges, left + edges) for top in tops for left in lefts], np.int64)


def oriented_histograms(crops: Array, blocks: Array) -> Array:
    """uint8 (n, height, width) to float32 (n, blocks * 4 * BINS), each block of unit length.

    The integral is kept only at the edges that some cell has, which is what makes it quick.
    """
    count, height, width = crops.shape
    out = np.empty((count, len(blocks) * _BLOCK), np.float32)
    pixels = np.ascontiguousarray(crops, np.uint8).reshape(count, height * width)
    _fill(pixels, width, *_plan(height, width, blocks.tobytes()), out)
    return out


@cache
def _plan(height: int, width: int, blocks: bytes) -> tuple[Array, int, int, Array]:
    """Offsets into the integral: of each pixel's tile, of a row, of its end, of cells' corners."""
    rows, columns = np.frombuffer(blocks, np.int64).reshape(-1, 2, 3).transpose(1, 0, 2)
    row_edges, column_edges = np.union1d(rows, 0), np.union1d(columns, 0)
    stride = (len(column_edges) + 1) * BINS
    tiles = np.add.outer(
        np.searchsorted(row_edges, np.arange(height), "right") * stride,
        np.searchsorted(column_edges, np.arange(width), "right") * BINS,
    )
    tiles[:, [0, -1]] = len(row_edges) * stride  # no gradient at the sides: to a row never read
    corners = (
        np.searchsorted(row_edges, rows)[:, :, None] * stride
        + np.searchsorted(column_edges, columns)[:, None, :] * BINS
    )
    cells = sliding_window_view(corners, (2, 2), axis=(1, 2)).reshape(-1, 4)
    return (
        tiles[1:-1].ravel().astype(np.uint32),
        stride,
        len(row_edges) * stride,
        cells.astype(np.uint32),
    )


@inline
def _bin(dx: np.float32, dy: np.float32) -> np.uint32:
    """Counts the bin edges that the gradient has passed, with no arctangent, so it vectorises."""
    rise = abs(dy)
    passed = 0.0
    for cotangent in _COTANGENTS:
        passed += 1.0 if dx < cotangent * rise else 0.0
    return np.uint32(np.int32(_LAST_BIN - passed if dy < 0.0 else passed))


@kernel
def _vote(pixels: Array, width: int, tiles: Array, strength: Array, places: Array) -> None:
    up, down, left, right = pixels, pixels[2 * width :], pixels[width - 1 :], pixels[width + 1 :]
    for i in range(len(tiles)):
        dx, dy = np.float32(right[i]) - np.float32(left[i]), np.float32(down[i]) - np.float32(up[i])
        strength[i] = np.sqrt(dx * dx + dy * dy)
        places[i] = tiles[i] + _bin(dx, dy)


@kernel
def _fill(
    pixels: Array, width: int, tiles: Array, stride: int, end: int, cells: Array, out: Array
) -> None:
    strength, places = np.empty(len(tiles), np.float32), np.empty(len(tiles), np.uint32)
    integral = np.empty(end + stride, np.float32)
    for n in range(len(pixels)):
        _vote(pixels[n], width, tiles, strength, places)
        integral[:] = 0.0
        half = len(tiles) // 2
        for i in range(half):  # two distant pixels at a time, since neighbours wait on one sum
            integral[places[i]] += strength[i]
            integral[places[np.uint32(half + i)]] += strength[np.uint32(half + i)]
        for i in range(2 * half, len(tiles)):
            integral[places[i]] += strength[i]
        for row in range(stride, end, stride):
            line, above = integral[row : row + stride], integral[row - stride : row]
            for i in range(stride - BINS):
                line[i + BINS] += line[i]
            for i in range(stride):
                line[i] += above[i]
        values = out[n]
        for cell in range(len(cells)):
            a, b, c, d = cells[cell, 0], cells[cell, 1], cells[cell, 2], cells[cell, 3]
            for k in range(BINS):
                j = np.uint32(k)
                total = (integral[d + j] - integral[c + j]) - (integral[b + j] - integral[a + j])
                values[cell * BINS + k] = max(total, 0.0)
        for block in range(len(cells) // 4):
            energy = 1.0  # one grey level, so that a flat block stays near zero
            for i in range(_BLOCK):
                energy += values[block * _BLOCK + i] * values[block * _BLOCK + i]
            scale = 1.0 / np.sqrt(energy)
            for i in range(_BLOCK):
                values[block * _BLOCK + i] *= scale
