"""The forecast of a search, whose layouts are not known yet."""

import math

import numpy as np

from simeye.estimators.population import CHOOSING_EFFORT
from simeye.evaluation import forecast as rates
from simeye.evaluation.forecast import Forecast, fitting_s, population_s
from simeye.evaluation.population import recorded
from simeye.mounts import mount_of
from simeye.render.view import SCREENING_SAMPLES, STUDY_SAMPLES
from simeye.search.stages import Stages
from simeye.sources.simulator import CHOOSING, REPORTING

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

        def rendering_s(count: float, across: int) -> float:
            slower = rates.PYRENDER_VIEW_S * (study.renderer == "pyrender")
            return count * views * (across**2 * rates.SAMPLE_S + slower)

        def wearer_s(count: int, across: int, estimator: str) -> float:
            return rendering_s(count, across) + fitting_s(estimator, count)

        screening = wearer_s(
            min(frames, protocol.screening_frames), SCREENING_SAMPLES, search.screening
        )
        confirming = wearer_s(frames, STUDY_SAMPLES, mount.estimator if named == "auto" else named)
        modelling, choosing = 0.0, stages.simulator(CHOOSING)
        if study.settled.points is not None:
            confirming = rendering_s(frames * protocol.test_share, STUDY_SAMPLES)
            pixels = float(np.mean(study.space.resolution_px)) ** 2
            for count, effort in ((search.contenders, CHOOSING_EFFORT), (search.finalists, 1.0)):
                people = recorded(stages.simulator(REPORTING), effort)
                rendering = rendering_s(people.wearers * people.frames, STUDY_SAMPLES)
                modelling += count * (
                    rendering + population_s(people.wearers, cameras, pixels, effort)
                )
        seconds = (
            modelling
            + trials * protocol.screening_wearers * screening
            + confirming
            * (
                search.contenders * choosing.wearers * choosing.frames / frames
                + search.finalists * protocol.reporting_wearers
            )
        )
    values = frames * study.space.resolution_px[1] ** 2 * study.space.cameras[1]
    return Forecast(seconds, rates.PROCESS_BYTES + 3 * held + rates.TRAINING_BYTES * values)
