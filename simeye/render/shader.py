"""The shading that both renderers share: lids, the refracted iris, lashes, glints and shadows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from simeye.arrays import Array, singles
from simeye.eye import lashes
from simeye.eye.compiled import single
from simeye.eye.wearers import Eye
from simeye.render import tracer
from simeye.render.block import BLOCK
from simeye.render.overlays import GLINT_FIELDS
from simeye.render.renderer import Radiance
from simeye.render.scene import Scene
from simeye.render.spectacles import lens_glints
from simeye.render.view import View

FRAME_ALBEDO = 0.08  # dark plastic
MERGED_LASHES_FROM_MM = 2.2  # the width of an output pixel at the eye
LASH_OVERLAP = 0.45  # of strands within one coarse sample, matched to renders of single lashes
# At most. Only rays that graze a silhouette need more than a few, and it widens a little without.
MARCH_STEPS, CLOSE_MARCH_STEPS = 8, 32
_NO_HITS = np.empty((0, 2, 0), np.float32)


def lights_on_frame(view: View) -> Iterator[tuple[Array, Array]]:
    """Per light and sample: its intensity toward the frame there, and the squared distance."""
    pose = view.camera.mount_from_camera
    assert view.obstacle is not None
    points = pose[:3, 3] + (view.rays @ pose[:3, :3].T) * view.obstacle.reach_mm[..., None]
    for light, share in zip(view.lights, view.light_shares, strict=True):
        yield (
            light.intensity_toward(points) * share,
            ((points - light.position_mm) ** 2).sum(-1) + 1,
        )


@dataclass(frozen=True, eq=False)
class Shader:
    view: View
    # The frame under each LED (light, channel, height, width), and per W/m2 of ambient light.
    # It is asked for once, and only if the frame is in view.
    frame_radiance: Callable[[], tuple[Array, Array]]
    with_lashes: bool = True

    def shade(self, scene: Scene, eye: Eye, with_parts: bool, hits: Array = _NO_HITS) -> Radiance:
        """`hits` holds the distances to the skin and the eyeball; without it they are traced."""
        sampling = self._sampling
        if self.with_lashes:
            sampling = sampling._replace(lash_blocks=self._lashes(eye))
        n, height, width = len(scene.lids), sampling.height, sampling.width
        padded = len(sampling.ray_blocks) * BLOCK
        image = np.empty((n, len(scene.albedos), padded), np.float32)
        glints = np.empty((n, scene.lights.shape[1], GLINT_FIELDS), np.float32)
        parts = np.empty((n if with_parts else 0, padded), np.uint8)
        tracer.trace(scene, sampling, hits, image, glints, parts)
        steady, lights = self._lens_glints
        mirrored = np.tile(steady, (n, 1, 1))
        mirrored[..., 2] *= scene.gains[:, lights]
        return Radiance(
            image[..., : height * width].reshape(n, -1, height, width),
            np.concatenate([glints, mirrored], axis=1),
            parts[:, : height * width].reshape(n, height, width) if with_parts else None,
        )

    @cached_property
    def _lens_glints(self) -> tuple[Array, Array]:
        return lens_glints(self.view)

    @cached_property
    def _sampling(self) -> tracer.Sampling:
        view = self.view
        width, height = view.grid.size_px
        cover = reach = np.empty(0, np.float32)
        lit, ambient = np.empty((0, 0, 0), np.float32), np.empty((0, 0), np.float32)
        if view.obstacle is not None:
            cover, reach = (array.ravel() for array in view.obstacle)
            each, matte = self.frame_radiance()
            lit = singles(each.reshape(*each.shape[:2], width * height).swapaxes(0, 1))
            ambient = singles(matte.reshape(len(matte), -1))
        return tracer.Sampling(
            view.ray_blocks.reshape(-1, 4 * BLOCK),
            np.empty((0, lashes.ROWS * BLOCK), np.float32),
            single(0.0 if view.quality.detail else LASH_OVERLAP),
            view.projection,
            height,
            width,
            single(view.quality.tolerance_mm),
            CLOSE_MARCH_STEPS if view.quality.detail else MARCH_STEPS,
            view.quality.detail,
            view.light_masks,
            cover,
            reach,
            lit,
            ambient,
        )

    def _lashes(self, eye: Eye) -> Array:
        sample_mm, quality = self.view.sample_mm, self.view.quality
        if quality.detail:
            abreast = min(math.ceil(lashes.ROOT_THICKNESS_MM / sample_mm), 8)
            return _lash_blocks(eye, int(np.clip(11 / sample_mm, 8, 400)), None, abreast)
        if quality.rough:
            return _lash_blocks(eye, 5, BLOCK // 5, 1)
        if sample_mm * quality.samples_per_pixel > MERGED_LASHES_FROM_MM:
            return _lash_blocks(eye, 6, 3 * BLOCK // 6, 1)
        return _lash_blocks(eye, 7, None, 1)


@lru_cache(maxsize=64)
def _lash_blocks(eye: Eye, points: int, merged_to: int | None, abreast: int) -> Array:
    """A strand wider than a sample is drawn as several threads `abreast`."""
    threads = np.tile(
        lashes.strands(eye, points, merged_to).swapaxes(1, 2).reshape(lashes.ROWS, 1, -1),
        (1, abreast, 1),
    )
    spacing = ((np.arange(abreast) + 0.5) / abreast - 0.5)[:, None]
    threads[lashes.OFFSET] += spacing * threads[lashes.THICKNESS]
    threads[lashes.AREA] /= abreast
    table = threads.reshape(lashes.ROWS, -1)
    padded = np.pad(table, [(0, 0), (0, -table.shape[1] % BLOCK)])
    return np.ascontiguousarray(padded.reshape(lashes.ROWS, -1, BLOCK).swapaxes(0, 1)).reshape(
        -1, lashes.ROWS * BLOCK
    )
