"""A study's trial beside the plain pipeline: a pyrender loop feeding the paper's recipe.

Both get the same layouts, wearers and frames. The plain one is timed on one wearer of each layout,
and a sixth of that wearer's views.
"""

import numpy as np
from measure import GLASSES, cpu_seconds, show
from plain_pipeline import plain_loop

from simeye import Layout, Study
from simeye.design.conditions import Protocol
from simeye.design.rig import assemble
from simeye.evaluation.scoring import score
from simeye.render.view import View
from simeye.search.proposers import Sampled
from simeye.search.stages import Stages
from simeye.sources.simulator import SCREENING, Simulator

TRIALS, VIEWS_TIMED = 5, 200


def stages_of(layout: Layout, study: Study) -> list[float]:
    """CPU-seconds per wearer: plain rendering and training; simeye's rendering, network and screening."""
    frames = study.protocol.screening_frames
    simulator = Simulator(
        study.conditions, Protocol(frames=frames), SCREENING, study.protocol.screening_wearers
    )
    rig, states = assemble(layout), simulator.wearing(0, GLASSES)[1][:VIEWS_TIMED]
    left = [camera for camera in rig.cameras if camera.side > 0]
    loops = cpu_seconds(lambda: [plain_loop(View.of(rig, camera), states) for camera in left], 1)
    data = simulator.dataset(layout).loaded()
    one = data.select(np.arange(frames))
    return [
        loops * len(rig.cameras) / len(left) * frames / VIEWS_TIMED,
        cpu_seconds(lambda: score(one, "invisibleeye"), 1),
        cpu_seconds(lambda: simulator.dataset(layout).loaded()) / simulator.wearers,
        cpu_seconds(lambda: score(one, "network")),
        cpu_seconds(lambda: score(data, "kernel-ridge")) / simulator.wearers,
    ]


def main() -> None:
    print(f"One trial of the quickstart study, mean of its first {TRIALS}, in CPU-seconds")
    study = Study.load("quickstart").changed(seed=3)
    proposer = Sampled(study, None)
    layouts = [proposer.ask(number, None)[1] for number in range(TRIALS)]
    Stages.of(study).score(SCREENING, layouts[0])
    plain_loop(
        View.of(assemble(layouts[0]), assemble(layouts[0]).cameras[0]),
        Simulator(study.conditions, Protocol(), SCREENING, 1).wearing(0, GLASSES)[1][:2],
    )
    loop, recipe, tracer, network, ridge = study.protocol.screening_wearers * np.mean(
        [stages_of(x, study) for x in layouts], axis=0
    )
    show("rendering", f"{loop:.1f} to {tracer:.2f} ({loop / tracer:.0f}x)")
    show(
        "training, by the fast network", f"{recipe:.1f} to {network:.2f} ({recipe / network:.0f}x)"
    )
    show("screening, by kernel ridge", f"{recipe:.1f} to {ridge:.2f} ({recipe / ridge:.0f}x)")
    ratio = (loop + recipe) / (tracer + ridge)
    show(
        "the trial",
        f"{loop + recipe:.1f} to {tracer + ridge:.2f} ({ratio:.0f}x)",
        "300x, aiming for 500x",
    )


if __name__ == "__main__":
    main()
