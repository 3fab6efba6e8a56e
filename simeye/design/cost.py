"""What a layout costs in cameras, pixels, data, power and money."""

import math
from dataclasses import dataclass, replace

from simeye.design.layout import Layout
from simeye.design.rig import PlacedCamera, Rig


@dataclass(frozen=True)
class PowerItem:
    """One camera or light."""

    part: str
    mw: float | None  # None where no figure is known
    basis: str
    price: float | None = None  # as the user gave it


@dataclass(frozen=True)
class Cost:
    cameras: int
    pixels: int  # that the estimator sees
    data_rate_kbit_s: float | None = None  # that leaves the sensors
    power_mw: float | None = None  # sensors and lights; None if any part is unknown
    power: tuple[PowerItem, ...] = ()
    own: float | None = None  # what a search's own cost function gave

    @property
    def price(self) -> float | None:
        """Of the sensors and lights; None if any part has no price."""
        return _total([item.price for item in self.power])


def _total(figures: list[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) if known and len(known) == len(figures) else None


def count(layout: Layout) -> Cost:
    """The part of the cost that is known without hardware, as on a recording."""
    sizes = [camera.resolution_px for camera in layout.cameras for _ in camera.names]
    return Cost(len(sizes), sum(width * height for width, height in sizes))


def cost(rig: Rig) -> Cost:
    items = [replace(_camera_power(c), price=c.sensor.price) for c in rig.cameras] + [
        PowerItem(
            light.name,
            light.on_power_mw * light.spec.duty,
            f"{light.spec.current_ma:g} mA at {light.spec.forward_voltage_v:g} V, "
            f"{light.spec.duty:.0%} duty",
            light.spec.price,
        )
        for light in rig.lights
    ]
    bits = sum(pixels_read(cam) * cam.sensor.bit_depth * cam.fps for cam in rig.cameras)
    counted = count(rig.layout)
    total = _total([item.mw for item in items])
    return Cost(counted.cameras, counted.pixels, bits / 1000, total, tuple(items))


def pixels_read(camera: PlacedCamera) -> int:
    """Pixels a frame that leave the chip. The host does whatever crop and binning remain."""
    sensor = camera.sensor
    if camera.spec.readout == "native":
        return math.prod(camera.intrinsics.size_px)
    window = camera.crop_px if sensor.windowing else sensor.native_px
    factor = max((f for f in sensor.binning if f <= min(camera.native_per_pixel)), default=1)
    return math.prod(math.ceil(side / factor - 1e-6) for side in window)


def readout(camera: PlacedCamera) -> str:
    """In words, how the output image comes from the part."""
    width, height = camera.intrinsics.size_px
    if camera.sensor.kind == "photodiode":
        return f"one {camera.sensor.name} photodiode"
    if camera.spec.readout == "native":
        return f"a native {width}x{height} sensor with {camera.sensor.name}'s noise (not on sale)"
    return (
        f"{width}x{height} binned from {camera.crop_px[0]:.0f}x{camera.crop_px[1]:.0f} native "
        f"pixels of {camera.sensor.name} with lens {camera.lens.name}"
    )


def _camera_power(camera: PlacedCamera) -> PowerItem:
    sensor, power = camera.sensor, camera.sensor.power
    if camera.spec.readout == "native" and sensor.kind == "camera":
        return PowerItem(camera.name, None, "no such sensor is on sale")
    if power is None:
        return PowerItem(camera.name, None, f"no figure is known for {sensor.name}")
    read = pixels_read(camera)
    load = read * camera.fps / (math.prod(sensor.native_px) * power.at_fps)
    # Reading less saves only the variable part; reading more is taken to cost in proportion.
    share = max(load, power.fixed_share + (1 - power.fixed_share) * load)
    return PowerItem(camera.name, power.mw * share, f"{read:,} pixels at {camera.fps:g} fps")
