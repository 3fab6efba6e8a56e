"""From an Optuna trial's suggestions to cameras on a frame."""

import math
from typing import Any

import numpy as np
from optuna import Trial

from simeye.arrays import Array
from simeye.dataset.dataset import groups_of
from simeye.design import geometry, mount
from simeye.design.files import Vector
from simeye.design.layout import Camera, Layout
from simeye.design.rig import LIGHT_GAP_MM, widest_fov_deg
from simeye.design.study import Study
from simeye.errors import InputError
from simeye.search.suggest import one_of, real, whole
from simeye.search.surrogate import Features

SECTORS, STEPS_ACROSS = 180, 16
COUNT, MIRROR, SENSOR, SIDE = range(4)
CAMERA_PARAMS = ("around", "across", "aim_x_mm", "aim_y_mm", "fov_deg")
CAMERA_STEPS = (0.035, 0.25, 0.16, 0.16, 0.1)  # a modest step in each
PROUD_MM = 0.4  # how far a camera's front stands out of the frame


def _rounded(point: Array) -> Vector:
    return tuple(np.round(point, 2).tolist())


class FrameSpace:
    """Cameras on the frame's surface, each placed by its angle around the eye and across the rim.

    For the guided sampler a layout is also a row of genes: COUNT, MIRROR, SENSOR and SIDE, then
    for each slot the five CAMERA_PARAMS as shares of their ranges.
    """

    def __init__(self, study: Study) -> None:
        self.study, space = study, study.space
        self._places = _places(study)
        self._mirror = list(dict.fromkeys(space.mirror))
        self._sensor_names = [sensor.name for sensor in space.sensors]
        self.slots, self.sensors = space.cameras[1], len(space.sensors)
        aim = (-space.aim_mm, space.aim_mm)
        self._low, self._high = np.array([(0, 1), (0, 1), aim, aim, space.fov_deg], float).T
        self._widest = np.array([widest_fov_deg(sensor) - 0.05 for sensor in space.sensors])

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

        genes = self.genes_of(trial.params)[None]
        places, aims, fovs = (values[0] for values in self._poses(genes))
        cameras = [
            Camera(
                name=f"cam{slot + 1}",
                position_mm=_rounded(places[slot]),
                look_at_mm=_rounded(geometry.nominal_pupil(1) + np.append(aims[slot], 0)),
                fov_deg=round(float(fovs[slot]), 2),
                resolution_px=(int(self.sides(genes)[0]),) * 2,
                sensor=space.sensors[int(genes[0, SENSOR])],
                readout=space.readout,
                band=space.band,
                fps=space.fps,
                mirror=bool(copies[slot] == 2),
            )
            for slot in np.flatnonzero(copies)
        ]
        return Layout(name=f"trial-{trial.number}", frame=self.study.frame, cameras=tuple(cameras))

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
        return np.r_[head, shares.clip(0, 1).ravel()]

    def params_of(self, genes: Array) -> dict[str, Any]:
        values = (self._low + self.cameras(genes[None])[0] * (self._high - self._low)).clip(
            self._low, self._high
        )
        return {
            "cameras": int(genes[COUNT]),
            "pairs": int(genes[COUNT]) // 2,
            "mirror": bool(genes[MIRROR]),
            "sensor": self._sensor_names[int(genes[SENSOR])],
            "resolution_px": int(genes[SIDE]),
        } | {
            f"cam{slot + 1}.{name}": float(value)
            for slot, row in enumerate(values)
            for name, value in zip(CAMERA_PARAMS, row, strict=True)
        }

    def random(self, count: int, rng: np.random.Generator) -> Array:
        genes = rng.uniform(size=(count, SIDE + 1 + self.slots * len(CAMERA_PARAMS)))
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
        return genes[:, SIDE + 1 :].reshape(len(genes), self.slots, -1, copy=False)

    def copies(self, genes: Array) -> Array:
        """(layout, slot): 2 for a mirrored pair, 1 for a single camera, 0 for none."""
        count, slot = genes[:, COUNT, None], np.arange(self.slots)
        pairs = count // 2 * genes[:, MIRROR, None]
        return (slot < pairs).astype(int) + (slot < count - pairs)

    def sides(self, genes: Array) -> Array:
        is_diode = np.array([sensor.kind == "photodiode" for sensor in self.study.space.sensors])
        return np.where(is_diode[genes[:, SENSOR].astype(int)], 1, genes[:, SIDE])

    def has_room(self, genes: Array) -> Array:
        """Whether the cameras are far enough apart for their modules and the lights beside them."""
        places, used = self._poses(genes)[0], self.copies(genes) > 0
        sizes = np.array([max(sensor.module_mm[:2]) for sensor in self.study.space.sensors])
        needed = sizes[genes[:, SENSOR].astype(int), None, None] + 2 * LIGHT_GAP_MM
        close = np.linalg.norm(places[:, None] - places[:, :, None], axis=-1) < needed
        return ~np.triu(close & used[:, None] & used[:, :, None], 1).any(axis=(1, 2))

    def features(self, genes: Array) -> Features:
        places, aims, fovs = self._poses(genes)
        reach = np.linalg.norm(places - geometry.nominal_pupil(1), axis=-1)
        sensor = np.eye(self.sensors)[genes[:, SENSOR].astype(int)]
        return Features.of(
            self.copies(genes), self.sides(genes), sensor, places, aims, reach * np.radians(fovs)
        )

    def _poses(self, genes: Array) -> tuple[Array, Array, Array]:
        """Per layout and slot: the position, the aim's offset from the pupil, and the field of view."""
        values = self._low + self.cameras(genes) * (self._high - self._low)
        shape = np.array(self._places.shape[:2])
        around, across = np.moveaxis(
            np.minimum(values[..., :2] * shape, shape - 1).astype(int), -1, 0
        )
        fovs = np.minimum(values[..., 4], self._widest[genes[:, SENSOR].astype(int), None])
        return self._places[around, across], values[..., 2:4], fovs


def _places(study: Study) -> Array:
    """(around, across, 3): camera positions by sector of the allowed zones, inner edge first."""
    sites = mount.sites(study.frame)
    points = sites.points_mm[np.isin(sites.zones, study.space.zones or study.frame.zones)]
    if not len(points):
        raise InputError(
            f"{study.name}: no part of the frame in those zones faces the wearer's left eye. "
            "Zones are searched on the left (+x) side, and mirrored from there."
        )
    sight = geometry.unit(points - geometry.nominal_pupil(1))
    # The scale starts and ends above the eye, where cameras are least use.
    sector = (np.arctan2(-sight[:, 0], sight[:, 1]) / (2 * np.pi) % 1 * SECTORS).astype(int)
    order = np.lexsort((-sight[:, 2], sector))
    steps = (np.arange(STEPS_ACROSS) + 0.5) / STEPS_ACROSS
    picked = [order[rows[(steps * len(rows)).astype(int)]] for rows in groups_of(sector[order])]
    return (points - PROUD_MM * sight)[np.array(picked)]
