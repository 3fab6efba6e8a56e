"""The forecast of a search, whose layouts are not known yet."""

import math

import numpy as np

from simeye.evaluation import forecast as rates
from simeye.evaluation.forecast import Forecast, fitting_s
from simeye.mounts import mount_of
from simeye.render.view import SCREENING_SAMPLES, STUDY_SAMPLES
from simeye.search.stages import Stages

CROP_S, FOLDS = 10e-6, 5  # reducing one held frame of a recording; the models trained on it


def forecast(stages: Stages, trials: int) -> Forecast:
    """Trials already stored are not subtracted."""
    study, protocol, search = stages.study, stages.study.protocol, stages.study.search
    cameras, confirmed = float(np.mean(study.space.cameras)), search.contenders + search.finalists
    if stages.recording:
        data = stages.recording.data
        frames, cameras = len(data), min(cameras, len(data.images))
        seconds = sum(
            count * (frames * cameras * CROP_S + FOLDS * fitting_s(estimator, frames))
            for count, estimator in ((trials, search.screening), (confirmed, study.estimator))
        )
        held = 2 * frames * sum(math.prod(images.size_px) for images in data.images.values())
    else:
        frames, held = protocol.frames, 0
        mount = mount_of(study)
        views, named = cameras * mount.views_per_camera, study.estimator

        def wearer_s(count: int, across: int, estimator: str) -> float:
            view_s = across**2 * rates.SAMPLE_S + rates.PYRENDER_VIEW_S * (
                study.renderer == "pyrender"
            )
            return count * views * view_s + fitting_s(estimator, count)

        screening = wearer_s(
            min(frames, protocol.screening_frames), SCREENING_SAMPLES, search.screening
        )
        confirming = wearer_s(frames, STUDY_SAMPLES, mount.estimator if named == "auto" else named)
        seconds = trials * protocol.screening_wearers * screening + confirming * (
            search.contenders * protocol.choosing_wearers
            + search.finalists * protocol.reporting_wearers
        )
    values = frames * study.space.resolution_px[1] ** 2 * study.space.cameras[1]
    return Forecast(seconds, rates.PROCESS_BYTES + 3 * held + rates.TRAINING_BYTES * values)
