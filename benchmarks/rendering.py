"""Views per CPU-second of both renderers beside a plain pyrender loop, and the fast setting's error."""

import numpy as np
from measure import GLASSES, cpu_seconds, population, show, view_of
from plain_pipeline import plain_loop

from simeye.eye.states import States
from simeye.render.camera import SimulatedCamera
from simeye.render.ray_tracer import RayTracer
from simeye.render.sensor import SensorModel
from simeye.render.view import Quality, View

PEOPLE = population(16, 1920)


def rate(view: View, renderer: str, wearings: list[States], sensor: bool = False) -> float:
    camera = SimulatedCamera(view, PEOPLE.conditions, renderer)

    def work() -> None:
        for states in wearings:
            if sensor:
                camera.record(states, 0)
            for start in range(0, 0 if sensor else len(states), camera.chunk_frames):
                camera.renderer.render(states[start : start + camera.chunk_frames])

    work()
    return sum(map(len, wearings)) / cpu_seconds(work)


def main() -> None:
    wearings = [PEOPLE.wearing(index, GLASSES)[1] for index in range(4)]
    print("Rendering, 5x5 from 40x40 samples, views per CPU-second")
    seconds = np.zeros(2)
    for index, name in enumerate(("below", "nasal", "temporal")):
        view, few = view_of(index=index), wearings[0][:300]
        plain_loop(view, few[:5])
        plain = len(few) / cpu_seconds(lambda view=view, few=few: plain_loop(view, few))
        show(f"{name}: plain pyrender loop", f"{plain:,.0f}")
        traced = rate(view, "raytrace", wearings)
        seconds += (1 / plain, 1 / traced)
        for label, value, target in (
            ("ray tracer", traced, ""),
            ("ray tracer and sensor model", rate(view, "raytrace", wearings, sensor=True), ""),
            ("pyrender renderer", rate(view, "pyrender", [few]), "2x"),
        ):
            show(f"{name}: {label}", f"{value:,.0f} ({value / plain:.1f}x)", target)
    show("all three: ray tracer", f"{3 / seconds[1]:,.0f} ({seconds[0] / seconds[1]:.0f}x)", "200x")
    for band in ("infrared", "colour"):
        view = view_of(resolution_px=250, fov_deg=60, band=band)
        show(
            f"250x250 in full detail, {band}",
            f"{rate(view, 'raytrace', [w[:15] for w in wearings]):.0f}",
            "150",
        )

    print("The fast 5x5 setting against 320x320 samples in full detail, RMS levels of 255")
    differences: dict[bool, list[float]] = {False: [], True: []}
    for index in range(3):
        fast = SimulatedCamera(view_of(index=index), PEOPLE.conditions)
        fine = view_of(index=index, quality=Quality(64, 0.005, True))
        exact, tracer = SensorModel(fine, fast.sensor.exposure_ms), RayTracer(fine)
        for wearer in range(PEOPLE.wearers):
            states = PEOPLE.wearing(wearer, GLASSES)[1][::240]
            gap = (
                fast.sensor.collect(fast.renderer.render(states))[0]
                - exact.collect(tracer.render(states))[0]
            )
            differences[states.wearer.left.lashes.mascara].append(float(np.mean((255 * gap) ** 2)))
    show(
        "16 wearers, three cameras",
        f"{np.sqrt(np.mean(differences[False] + differences[True])):.2f}",
        "0.5",
    )
    show("of them, those with mascara", f"{np.sqrt(np.mean(differences[True])):.2f}")


if __name__ == "__main__":
    main()
