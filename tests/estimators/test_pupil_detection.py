import cv2
import numpy as np
import pytest
from builders import GLASSES

from simeye import Conditions, Layout
from simeye.design.conditions import Protocol
from simeye.estimators.dark_pupil import detect
from simeye.render.truth import annotate
from simeye.sources.media import video_frames
from simeye.sources.simulator import Simulator


def eye(centre, size=(240, 180), axes=(14, 10), glint=False):
    """A tilted pupil in an iris whose centre is elsewhere, drawn from the ellipse's equation."""
    x, y = (np.indices(size[::-1])[::-1].T - centre).T
    along, across = x * np.cos(0.5) + y * np.sin(0.5), y * np.cos(0.5) - x * np.sin(0.5)
    pupil = np.clip((1 - np.hypot(along / axes[0], across / axes[1])) * axes[1] + 0.5, 0, 1)
    image = 0.8 - 0.4 * (np.hypot(x - axes[0] / 3, y) < 2.6 * axes[0]) - 0.3 * pupil
    image[glint & (np.hypot(along - axes[0], across) < 4)] = 1
    return (image + np.random.default_rng(0).normal(0, 0.01, image.shape)).astype(np.float32)


@pytest.mark.parametrize("glint", [False, True])
def test_the_ellipse_is_found_to_a_fraction_of_a_pixel(glint):
    pupil = detect(eye((150.3, 70.6), glint=glint))
    assert pupil.centre_px == pytest.approx((150.3, 70.6), abs=0.25)
    assert sorted(pupil.axes_px) == pytest.approx([20, 28], abs=0.8)


def test_a_large_frame_is_answered_in_its_own_pixels():
    image = cv2.convertScaleAbs(eye((400.5, 200.25), (640, 480), (40, 30)), alpha=255)
    assert detect(image).centre_px == pytest.approx((400.5, 200.25), abs=0.3)


def test_blank_noisy_and_shadowed_frames_have_no_pupil():
    y, x = np.indices((120, 120)) - 60
    shadow = 0.8 - 0.6 * np.exp(-(x**2 + y**2) / 600)
    noise = np.random.default_rng(1).normal(0.3, 0.02, x.shape)
    assert [detect(image) for image in (np.zeros(x.shape), noise, shadow)] == [None] * 3


def test_centres_agree_with_pupils_own_on_a_real_eye(samples):
    folder = samples / "pupil-core-9-targets"
    theirs = np.loadtxt(folder / "take2-pupil.csv", delimiter=",", skiprows=1)[::16, 3:5]
    frames = (frame for number, frame in video_frames(folder / "take2.avi") if number % 16 == 0)
    ours = [detect(frame.to_ndarray(format="gray")) for frame in frames][: len(theirs)]
    found, seen = np.array([pupil is not None for pupil in ours]), theirs[:, 0] > 0
    assert found[seen].mean() > 0.97 and found[~seen].mean() < 0.2
    apart = [np.hypot(*(191 - theirs[i] - ours[i].centre_px)) for i in np.flatnonzero(found & seen)]
    assert np.quantile(apart, 0.9) < 0.4


def test_centres_agree_with_the_simulators_ground_truth():
    simulator = Simulator(Conditions.shipped("lab"), Protocol(), "reporting", 3, seed=5)
    camera = simulator.cameras(Layout.load("one-below").with_cameras(resolution_px=96))["below"]
    apart = []
    for wearer in range(3):
        states = simulator.wearing(wearer, GLASSES)[1][::150]
        radiance = camera.renderer.render(states, with_parts=True)
        truth, frames = (
            annotate(camera.view, states, radiance),
            camera.develop(radiance, states, 0, 0),
        )
        for row in np.flatnonzero(truth["pupil_seen_share"] == 1):
            pupil = detect(frames[row])
            apart.append(
                np.hypot(*(truth["pupil_centre_px"][row] - pupil.centre_px)) if pupil else 99
            )
    assert len(apart) > 10 and np.median(apart) < 1
