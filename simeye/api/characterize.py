"""`simeye characterize`."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from simeye import storage
from simeye.design.sensor import Sensor
from simeye.errors import InputError
from simeye.hardware.sensor_fitting import photon_transfer, sensor_fit
from simeye.printable import Printable


@dataclass(frozen=True)
class Characterization(Printable):
    """DN are the converter's own numbers. Noises are standard deviations."""

    file: str
    dark_frames: int
    flat_frames: int
    bit_depth: int
    black_level_dn: float
    read_noise_dn: float  # all noise between dark frames, with that of rows and of rounding
    row_noise_dn: float
    dsnu_dn: float
    gain_dn_per_e: float
    full_well_e: float
    prnu: float
    corner_illumination: float
    hot_pixels: int
    assumed: tuple[str, ...]  # keys of the file that neither the frames nor a source confirm
    notes: tuple[str, ...]
    sensor: Sensor = field(repr=False)


def characterize(
    darks: str | Path,
    flats: str | Path,
    out: str | Path,
    *,
    base: str | Path | Sensor | None = None,
    lens: str | None = None,
) -> Characterization:
    """Write a sensor file from folders of raw frames, all taken at one gain.

    `base` supplies what frames cannot tell: size, rates, power, quantum efficiency and the lens.
    """
    out, known = Path(out), None if base is None else Sensor.load(base)
    storage.require_unused(out)
    unlit, lit = sensor_fit.read_frames(Path(darks)), sensor_fit.read_frames(Path(flats))
    if (unlit.shape[1:], unlit.dtype) != (lit.shape[1:], lit.dtype):
        raise InputError(f"{flats}: its frames differ in size or depth from those of {darks}.")
    start = sensor_fit.starting_point(known, (lit.shape[2], lit.shape[1]), lens)
    numbers, bits = sensor_fit.as_numbers(np.concatenate([unlit, lit]), known)
    try:
        dark = photon_transfer.measure_dark(numbers[: len(unlit)], 2**bits - 1)
        flat = photon_transfer.measure_flat(numbers[len(unlit) :], dark)
    except InputError as error:
        raise InputError(f"{darks} and {flats}: {error}") from None
    optics, notes = sensor_fit.falloff(start, flat.shading)
    start = start.changed(lenses=(optics,))
    sensor = sensor_fit.fitted_sensor(start, dark, flat, bits, out.stem[:120])
    if dark.frames < len(unlit):
        notes.append(f"Dark frames left out as unlike the rest: {len(unlit) - dark.frames}.")
    if flat.saturation_dn is None:
        notes.append("No flat saturates, so the full well is assumed. Add two overexposed flats.")
    if known is None:
        notes.append("With no --base, the assumed keys are placeholders. Edit them before use.")
    elif known.bit_depth != bits:
        notes.append(f"The frames have {bits} bits, where {known.name} has {known.bit_depth}.")
    storage.create(out, sensor.toml())
    return Characterization(
        file=str(out),
        dark_frames=dark.frames,
        flat_frames=len(lit),
        bit_depth=bits,
        black_level_dn=dark.black_level_dn,
        read_noise_dn=dark.temporal_dn,
        row_noise_dn=dark.row_dn,
        dsnu_dn=dark.fixed_dn,
        gain_dn_per_e=flat.gain_dn_per_e,
        full_well_e=sensor.full_well_e,
        prnu=flat.prnu,
        corner_illumination=optics.corner_illumination,
        hot_pixels=int(dark.hot.sum()),
        assumed=sensor.assumed,
        notes=(*flat.notes, *notes),
        sensor=sensor,
    )
