"""A rough forecast of a study's time and memory, from its sizes alone."""

from dataclasses import dataclass

import numpy as np

from simeye.search.stages import Stages

# CPU-seconds on one core with AVX-512, from benchmarks/rendering.py and training.py.
VIEW_S = {"raytrace": 55e-6, "pyrender": 2e-3}
SCREENING_FIT_S, CONFIRMING_FIT_S, PUBLISHED_FIT_S = 0.06, 0.25, 15.0  # per 1,280 frames
TABLET_VIEWS, CROP_S = 5, 10e-6  # a pair of crops against a 5x5 view; reducing a held frame
SCREEN_FIT_S = 2.0  # one model of the `screen` estimator, on a tablet
PROCESS_GB = 0.6


@dataclass(frozen=True)
class Forecast:
    cpu_minutes: float
    gb_per_process: float

    def __str__(self) -> str:
        return (
            f"about {self.cpu_minutes:.2g} CPU-minutes, and {self.gb_per_process:.1f} GB a process"
        )


def forecast(stages: Stages, trials: int) -> Forecast:
    """Good to a factor of two or three for a search. Trials already stored are not subtracted."""
    study, protocol, search = stages.study, stages.study.protocol, stages.study.search
    cameras, pixels = float(np.mean(study.space.cameras)), study.space.resolution_px[1] ** 2
    fit_s = PUBLISHED_FIT_S if study.estimator == "invisibleeye" else CONFIRMING_FIT_S
    if stages.recording:
        data = stages.recording.data
        frames, cameras = len(data), min(cameras, len(data.images))
        each = frames * cameras * CROP_S + 5 * frames / 1280 * np.array([SCREENING_FIT_S, fit_s])
        seconds = each @ [trials, search.contenders + search.finalists]
        held = 2 * frames * sum(np.prod(images.size_px) for images in data.images.values())
    else:
        frames, held = protocol.frames, 0
        view_s = VIEW_S[study.renderer] * cameras * (TABLET_VIEWS if study.tablet else 1)
        screened = trials * protocol.wearers * min(frames, protocol.screening_frames)
        wearers = (
            search.contenders * protocol.choosing_wearers
            + search.finalists * protocol.reporting_wearers
        )
        seconds = screened * (view_s / 2.5 + SCREENING_FIT_S / 1920) + wearers * frames * (
            view_s + fit_s / 1920
        )
        seconds += wearers * SCREEN_FIT_S * (study.tablet is not None)
    training = 5 * 4 * frames * pixels * study.space.cameras[1]  # a few copies in single precision
    return Forecast(float(seconds) / 60, PROCESS_GB + float(3 * held + training) / 1e9)
