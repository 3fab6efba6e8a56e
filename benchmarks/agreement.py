"""How closely pyrender and the ray tracer agree."""

import numpy as np
from measure import GLASSES, population, show, view_of

from simeye import evaluate
from simeye.render import tracer
from simeye.render.camera import SimulatedCamera, make_renderer

RENDERERS = ("raytrace", "pyrender")


def main() -> None:
    print("Agreement of the two renderers, over three cameras and four wearers")
    people, apart, correlations = population(4, 150), [], []
    for index in range(3):
        small, large = view_of(index=index), view_of(index=index, resolution_px=250, fov_deg=60)
        for wearer in range(people.wearers):
            states = people.wearing(wearer, GLASSES)[1]
            cameras = [SimulatedCamera(small, people.conditions, name) for name in RENDERERS]
            images = [
                camera.sensor.collect(camera.renderer.render(states))[0] for camera in cameras
            ]
            correlations.append(np.corrcoef([(x - x.mean(axis=0)).ravel() for x in images])[0, 1])
            masks = [
                make_renderer(name, large).render(states[::30], with_parts=True).parts
                for name in RENDERERS
            ]
            for pair in zip(*masks, strict=True):
                pupils = [np.argwhere(mask == tracer.PUPIL) for mask in pair]
                if min(map(len, pupils)) > 200:
                    apart.append(np.linalg.norm(pupils[0].mean(axis=0) - pupils[1].mean(axis=0)))
    show(
        "pupil centre at 250x250, median and worst (px)",
        f"{np.median(apart):.2f}, {max(apart):.2f}",
        "0.5",
    )
    show("5x5 correlation without the mean image, worst", f"{min(correlations):.4f}", "0.95")
    errors = [
        evaluate("one-below", renderer=name, subjects=4, calibration="from-scratch").error.mean
        for name in RENDERERS
    ]
    show("error of one-below (deg)", "{:.2f}, {:.2f}".format(*errors), "within 15%")


if __name__ == "__main__":
    main()
