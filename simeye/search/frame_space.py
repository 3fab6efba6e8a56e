"""From an Optuna trial's suggestions to cameras on a frame."""

import math
from typing import Any

import numpy as np
from optuna import Trial

from simeye.arrays import Array
from simeye.design import geometry
from simeye.design.layout import Camera, Layout
from simeye.design.rig import LIGHT_GAP_MM, assemble, widest_fov_deg
from simeye.design.study import Study
from simeye.design.suggest import one_of, real, whole
from simeye.evaluation.buildability import PART_GAP_MM
from simeye.search.lighting_space import Lighting
from simeye.search.rim import Rim, on_left, rounded
from simeye.search.surrogate import Features

COUNT, MIRROR, SENSOR, SIDE = range(4)
CAMERA_PARAMS = ("around", "across", "aim_x_mm", "aim_y_mm", "fov_deg")
CAMERA_STEPS = (0.035, 0.25, 0.16, 0.16, 0.1)  # a modest step in each


class FrameSpace:
    """Cameras on the frame's surface, each placed by its angle around the eye and across the rim.

    For the guided sampler a layout is also a row of genes: COUNT, MIRROR, SENSOR and SIDE, then
    for each slot the five CAMERA_PARAMS as shares of their ranges, then those of the Lighting.
    """

    def __init__(self, study: Study) -> None:
        self.study, space = study, study.space
        self._rim = Rim(study)
        self.lighting = Lighting(space, self._rim)
        self._mirror = list(dict.fromkeys(space.mirror))
        self._sensor_names = [sensor.name for sensor in space.sensors]
        self.slots, self.sensors = space.cameras[1], len(space.sensors)
        aim = (-space.aim_mm, space.aim_mm)
        self._low, self._high = np.array([(0, 1), (0, 1), aim, aim, space.fov_deg], float).T
        self._widest = np.array([widest_fov_deg(sensor) - 0.05 for sensor in space.sensors])
        self._lit_from = SIDE + 1 + self.slots * len(CAMERA_PARAMS)
        self._fixed = assemble(Layout(cameras=space.fixed)).cameras if space.fixed else ()

    def __call__(self, trial: Trial) -> Layout:
        space = self.study.space
        low, high = space.cameras
        if False in space.mirror:
            whole(trial, "cameras", low, high)
        else:
            whole(trial, "pairs", math.ceil(low / 2), high // 2)
        one_of(trial, "mirror", self._mirror)
        one_of(trial, "sensor", self._sensor_names)
        whole(trial, "resolution_px", *space.resolution_px, log=True)
        copies = self.copies(self.genes_of(trial.params)[None])[0]
        for slot in np.flatnonzero(copies):
            for name, least, most in zip(CAMERA_PARAMS, self._low, self._high, strict=True):
                real(trial, f"cam{slot + 1}.{name}", least, most)
        self.lighting.suggest(trial)
        if trial.number < len(self.study.search.start):
            return self.study.search.start[trial.number].changed(name=f"trial-{trial.number}")

        genes = self.genes_of(trial.params)[None]
        places, aims, fovs = (values[0] for values in self._poses(genes))
        cameras = [
            Camera(
                name=f"cam{slot + 1}",
                position_mm=rounded(places[slot]),
                look_at_mm=rounded(geometry.nominal_pupil(1) + np.append(aims[slot], 0)),
                fov_deg=round(float(fovs[slot]), 2),
                resolution_px=(int(self.sides(genes)[0]),) * 2,
                sensor=space.sensors[int(genes[0, SENSOR])],
                readout=space.readout,
                band=space.band,
                fps=space.fps,
                exposure_ms=self.lighting.exposure_ms(self.lit(genes)[0]),
                mirror=bool(copies[slot] == 2),
            )
            for slot in np.flatnonzero(copies)
        ]
        layout = Layout(
            name=f"trial-{trial.number}",
            **self.study.mounting,
            gaze_origin_mm=space.gaze_origin_mm,
            cameras=(*space.fixed, *cameras),
        )
        return self.lighting.applied(self.lit(genes)[0], layout)

    def params_near(self, layout: Layout) -> dict[str, Any]:
        """The point of the space nearest to a layout to start from, which is scored as it is."""
        fixed = {camera.name for camera in self.study.space.fixed}
        placed = [c for c in assemble(layout).cameras if c.spec.name not in fixed]
        params = self.lighting.params_near(layout)
        own = sorted((c for c in placed if c.name == c.spec.name), key=lambda c: not c.spec.mirror)
        for slot, camera in enumerate(own):
            pupil, axis = geometry.nominal_pupil(camera.side), camera.mount_from_camera[:3, 2]
            along = (pupil - camera.position_mm)[2] / min(axis[2], -0.01)
            aim = (camera.position_mm + along * axis - pupil)[:2] * [camera.side, 1]
            values = [*self._rim.nearest(camera.position_mm), *aim, camera.intrinsics.fov_deg]
            params |= {f"cam{slot + 1}.{k}": v for k, v in zip(CAMERA_PARAMS, values, strict=True)}
        if own:
            first = own[0].spec
            params |= {"cameras": len(placed), "resolution_px": max(first.resolution_px)}
            if first.mirror in self._mirror:
                params["mirror"] = first.mirror
            if first.sensor.name in self._sensor_names:
                params["sensor"] = first.sensor.name
        return self.params_of(self.repaired(self.genes_of(params)[None])[0])

    def genes_of(self, params: dict[str, Any]) -> Array:
        space = self.study.space
        count = params.get("cameras") or 2 * params.get("pairs", 0) or space.cameras[1]
        head = [
            count if False in space.mirror else count // 2 * 2,
            params.get("mirror", self._mirror[0]),
            self._sensor_names.index(params.get("sensor", self._sensor_names[0])),
            params.get("resolution_px", space.resolution_px[0]),
        ]
        values = [
            [params.get(f"cam{slot + 1}.{name}", 0) for name in CAMERA_PARAMS]
            for slot in range(self.slots)
        ]
        shares = (values - self._low) / np.maximum(self._high - self._low, 1e-9)
        return np.r_[head, shares.clip(0, 1).ravel(), self.lighting.genes_of(params)]

    def params_of(self, genes: Array) -> dict[str, Any]:
        values = (self._low + self.cameras(genes[None])[0] * (self._high - self._low)).clip(
            self._low, self._high
        )
        return (
            {
                "cameras": int(genes[COUNT]),
                "pairs": int(genes[COUNT]) // 2,
                "mirror": bool(genes[MIRROR]),
                "sensor": self._sensor_names[int(genes[SENSOR])],
                "resolution_px": int(genes[SIDE]),
            }
            | {
                f"cam{slot + 1}.{name}": float(value)
                for slot, row in enumerate(values)
                for name, value in zip(CAMERA_PARAMS, row, strict=True)
            }
            | self.lighting.params_of(genes[self._lit_from :])
        )

    def random(self, count: int, rng: np.random.Generator) -> Array:
        genes = rng.uniform(size=(count, self._lit_from + self.lighting.size))
        genes[:, MIRROR], genes[:, SENSOR] = (
            rng.choice(self._mirror, count),
            rng.integers(self.sensors, size=count),
        )
        return genes

    def repaired(self, genes: Array) -> Array:
        """Back within the space."""
        space, step = self.study.space, 1 if False in self._mirror else 2
        fewest, most = math.ceil(space.cameras[0] / step), space.cameras[1] // step
        genes[:, COUNT] = np.clip(genes[:, COUNT] // step, fewest, most) * step
        genes[:, SIDE] = np.clip(np.rint(genes[:, SIDE]), *space.resolution_px)
        genes[:, SIDE + 1 :] = genes[:, SIDE + 1 :].clip(0, 1)
        return genes

    def cameras(self, genes: Array) -> Array:
        """A view (layout, slot, CAMERA_PARAMS) of the genes."""
        return genes[:, SIDE + 1 : self._lit_from].reshape(len(genes), self.slots, -1, copy=False)

    def lit(self, genes: Array) -> Array:
        """A view of the Lighting's genes."""
        return genes[:, self._lit_from :]

    def identity(self, genes: Array) -> bytes:
        """The same for genes that differ only in unused slots, or in the order of their cameras."""
        one = genes[None]
        cameras = np.column_stack([self.copies(one)[0], self.cameras(one)[0].round(4)])
        used = sorted(camera for camera in cameras.tolist() if camera[0])
        whole = [genes[SENSOR], self.sides(one)[0], *self.lighting.features(self.lit(one))[0]]
        return (np.r_[np.round(whole, 4), np.ravel(used)] + 0.0).tobytes()

    def copies(self, genes: Array) -> Array:
        """(layout, slot): 2 for a mirrored pair, 1 for a single camera, 0 for none."""
        count, slot = genes[:, COUNT, None], np.arange(self.slots)
        pairs = count // 2 * genes[:, MIRROR, None]
        return (slot < pairs).astype(int) + (slot < count - pairs)

    def sides(self, genes: Array) -> Array:
        is_diode = np.array([sensor.kind == "photodiode" for sensor in self.study.space.sensors])
        return np.where(is_diode[genes[:, SENSOR].astype(int)], 1, genes[:, SIDE])

    def counted(self, genes: Array) -> dict[str, Array]:
        """The costs that follow from the genes alone."""
        pixels = sum(math.prod(camera.intrinsics.size_px) for camera in self._fixed)
        return {
            "cameras": genes[:, COUNT] + len(self._fixed),
            "pixels": genes[:, COUNT] * self.sides(genes) ** 2 + pixels,
        }

    def bill(self, genes: Array) -> Array:
        """(layout, item): amounts in which power, data rate and price are close to linear."""
        count, (lights, current_ma, _) = genes[:, COUNT], self.lighting.levels(self.lit(genes)).T
        if self.lighting.slots:
            both = (self.copies(genes)[:, 0] == 2) | any(c.side < 0 for c in self._fixed)
            lights = lights * (1 + both)
        else:
            lights = count + len(self._fixed)
        each = np.eye(self.sensors)[genes[:, SENSOR].astype(int)] * count[:, None]
        return np.column_stack([each, lights, lights * current_ma, np.ones(len(genes))])

    def has_room(self, genes: Array) -> Array:
        """Whether the parts around the left eye are far enough apart."""
        margin = PART_GAP_MM / 2 if self.lighting.slots else LIGHT_GAP_MM  # for a light beside it
        sizes = np.array([max(sensor.module_mm[:2]) for sensor in self.study.space.sensors])
        radii = sizes[genes[:, SENSOR].astype(int), None] / 2 + margin
        kinds = [(self._poses(genes)[0], self.copies(genes) > 0, radii)]
        if self.lighting.slots:
            radius = np.array(self.lighting.led.size_mm / 2 + margin)
            kinds.append((*self.lighting.places(self.lit(genes)), radius))
        for camera in (camera for camera in self._fixed if camera.name == camera.spec.name):
            place = np.tile(on_left(camera.position_mm), (len(genes), 1, 1))
            in_way = np.full((len(genes), 1), camera.side > 0 or camera.spec.mirror)
            kinds.append((place, in_way, np.array(camera.radius_mm + margin)))
        places, used = (np.concatenate([kind[n] for kind in kinds], axis=1) for n in (0, 1))
        radii = np.hstack([np.broadcast_to(radius, mask.shape) for _, mask, radius in kinds])
        a, b = np.triu_indices(used.shape[1], 1)
        close = np.linalg.norm(places[:, a] - places[:, b], axis=-1) < radii[:, a] + radii[:, b]
        return ~(close & used[:, a] & used[:, b]).any(axis=1)

    def features(self, genes: Array) -> Features:
        places, aims, fovs = self._poses(genes)
        reach = np.linalg.norm(places - geometry.nominal_pupil(1), axis=-1)
        sensor = np.eye(self.sensors)[genes[:, SENSOR].astype(int)]
        widths, lighting = reach * np.radians(fovs), self.lighting.features(self.lit(genes))
        return Features.of(
            self.copies(genes), self.sides(genes), sensor, places, aims, widths, lighting
        )

    def _poses(self, genes: Array) -> tuple[Array, Array, Array]:
        """Per layout and slot: the position, the aim's offset from the pupil, and the field of view."""
        values = self._low + self.cameras(genes) * (self._high - self._low)
        fovs = np.minimum(values[..., 4], self._widest[genes[:, SENSOR].astype(int), None])
        return self._rim.at(values[..., :2]), values[..., 2:4], fovs
