"""From folders of frames to a Sensor that the simulator can use."""

import math
from pathlib import Path

import cv2
import numpy as np

from simeye.arrays import Array
from simeye.design.files import suggestion
from simeye.design.sensor import Lens, Sensor, native_intrinsics
from simeye.errors import InputError
from simeye.hardware.sensor_fitting.photon_transfer import BORDER_PX, Dark, Flat, inside
from simeye.package import SHIPPED
from simeye.sources.media import read_image

IMAGE_SUFFIXES = frozenset({".pgm", ".png", ".tif", ".tiff", ".bmp"})
MIN_SIDE_PX, MAX_VALUES = 36, 200_000_000


def read_frames(folder: Path) -> Array:
    """(n, height, width), as stored."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
    )
    if len(files) < 2:
        raise InputError(f"{folder}: needs at least two raw frames, as PGM, PNG, TIFF or BMP.")
    frames: list[Array] = []
    for file in files:
        image = read_image(file, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        if image is None or image.dtype.kind != "u":
            raise InputError(f"{file}: not a readable image of whole numbers. Remove it.")
        if image.ndim == 3 and np.ptp(image, axis=2).any():
            raise InputError(f"{file}: a colour picture has been processed. Save raw frames.")
        frames.append(np.atleast_3d(image)[..., 0])
        if (frames[-1].shape, image.dtype) != (frames[0].shape, frames[0].dtype):
            raise InputError(f"{file}: differs in size or depth from {files[0].name}.")
        if min(image.shape[:2]) < MIN_SIDE_PX:
            raise InputError(f"{file}: under {MIN_SIDE_PX} pixels a side. Use whole frames.")
        if len(files) * frames[0].size > MAX_VALUES:
            raise InputError(f"{folder}: too many frames. Keep {MAX_VALUES // frames[0].size}.")
    return np.stack(frames)


def as_numbers(frames: Array, base: Sensor | None) -> tuple[Array, int]:
    """The converter's own numbers and its bits, whether or not a file stretched them to 16."""
    values = np.flatnonzero(np.bincount(frames.ravel()))
    gaps = np.diff(values) if len(values) > 1 else np.ones(1)
    bits = 8 * frames.itemsize
    if gaps.min() > 1:
        step = gaps[gaps <= gaps.min() + 1].mean()
        bits -= round(math.log2(step))
        shifted = not (values % round(step)).any()
        step = round(step) if shifted else np.iinfo(frames.dtype).max / max(2**bits - 1, 1)
        return np.rint(frames / np.float32(step)), bits
    if bits == 16:
        bits = max(int(values[-1]).bit_length(), base.bit_depth if base else 10)
    return frames.astype(np.float32), bits


def starting_point(base: Sensor | None, size_px: tuple[int, int], lens: str | None) -> Sensor:
    """The part with only the lens that was measured. With no base, all of it is assumed."""
    if base is None:
        starter = Sensor.load(SHIPPED / "studies" / "starters" / "sensor.toml")
        focal_mm = starter.lenses[0].focal_length_mm * math.hypot(*size_px)
        own = starter.lenses[0].changed(focal_length_mm=focal_mm / math.hypot(*starter.native_px))
        unknown = ("pixel_um", "module_mm", "fps", "exposure_ms", "quantum_efficiency")
        return starter.model_copy(
            update={
                "native_px": size_px,
                "lenses": (own,),
                "power": None,
                "windowing": False,
                "binning": (1,),
                "sources": (),
                "assumed": (*unknown, "lens, but for its falloff"),
            }
        )
    if np.abs(np.subtract(base.native_px, size_px)).max() > 2 * BORDER_PX:
        raise InputError(
            "{}: has {}x{} pixels, but the frames have {}x{}. Record whole frames, or choose "
            "another --base.".format(base.name, *base.native_px, *size_px)
        )
    lenses = {each.name: each for each in base.lenses}
    if lens is None and len(lenses) == 1:
        return base
    if lens not in lenses:
        raise InputError(
            f"{base.name}: say with --lens which lens the flats were taken through. "
            + suggestion(lens or "?", lenses)
        )
    return base.changed(lenses=(lenses[lens],))


def falloff(sensor: Sensor, shading: Array) -> tuple[Lens, list[str]]:
    """The simulator's power of the field angle's cosine that fits the shading best."""
    lens = sensor.lenses[0]
    size = (shading.shape[1] + 2 * BORDER_PX, shading.shape[0] + 2 * BORDER_PX)
    cosine = inside(native_intrinsics(sensor, lens).resized(size).rays()[..., 2])
    lit = shading > 0.02 * shading.max()
    power, centre = np.polyfit(np.log(cosine[lit]), np.log(shading[lit]), 1, w=shading[lit])
    corner = math.cos(math.radians(lens.diagonal_fov_deg / 2)) ** max(power, 0)
    fitted = np.exp(centre) * cosine**power
    misfit = float(np.mean(np.abs(shading / fitted - 1)))
    coarse = cv2.resize(shading, (15, 15), interpolation=cv2.INTER_AREA)
    corners, middle = coarse[::14, ::14].mean(), coarse[7, 7]
    note = (
        f"The fitted falloff misses the flats by {misfit:.0%} on average; their corners are at "
        f"{corners / middle:.0%} of their centre. Uneven light would count as falloff."
    )
    return lens.changed(corner_illumination=round(max(corner, 0.01), 3)), [note] * (misfit > 0.05)


def fitted_sensor(start: Sensor, dark: Dark, flat: Flat, bits: int, name: str) -> Sensor:
    gain, room = flat.gain_dn_per_e, math.floor(2**bits - 1 - dark.black_level_dn - 0.05)
    from_base = start.full_scale_dn * 2.0 ** (bits - start.bit_depth)
    full_scale = min(flat.saturation_dn or from_base, room)
    measured = {
        "full_scale_dn": full_scale,
        "full_well_e": full_scale / gain,
        "black_level_dn": dark.black_level_dn,
        "read_noise_e": dark.analogue_dn / gain,
        "row_noise_e": dark.row_dn / gain,
        "dsnu_e": dark.fixed_dn / gain,
        "prnu": min(flat.prnu, 1),
        "hot_pixel_share": dark.hot.mean(),
    }
    assumed = [key for key in start.assumed if key not in measured]
    return start.changed(
        name=name,
        bit_depth=bits,
        sources=(*start.sources, "Noise, gain and falloff: dark and flat frames of one unit"),
        assumed=(*assumed, *(() if flat.saturation_dn else ("full_scale_dn", "full_well_e"))),
        **{key: float(f"{value:.5g}") for key, value in measured.items()},
    )
