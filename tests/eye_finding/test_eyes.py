import cv2
import numpy as np
import pytest
from estimators.tablet.faces import face

from simeye.estimators.tablet import views
from simeye.eye_finding import cascades, crops, eyes
from simeye.eye_finding.patches import as_bytes, levelled, offset_px, spacing_px
from simeye.eye_finding.selection import best_of

FINDERS = pytest.mark.parametrize("finder", [cascades, eyes])
PAIR = np.array([[58.0, 45, 29], [102, 45, 29]])


def pupils(pair):
    return pair[:, :2] + offset_px(pair, 0, views.EYE_BELOW_BOX)


@FINDERS
@pytest.mark.parametrize("tilt_deg", [0, 12])
def test_eyes_are_found_where_they_were_drawn_with_no_face(finder, tilt_deg):
    half = 22 * np.array([np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg))])
    found = pupils(finder.find_pair(face(centre=(70, 60), tilt_deg=tilt_deg)))
    np.testing.assert_allclose(found, np.add((70, 60), [-half, half]), atol=3)


@FINDERS
def test_nothing_is_guessed_from_one_eye_a_wall_or_a_few_pixels(finder):
    one_eye = face()
    one_eye[:, 80:] = 185
    for frame in (one_eye, np.full((100, 160), 90, np.uint8), np.zeros((5, 5), np.uint8)):
        assert finder.find_pair(frame) is None


@FINDERS
def test_following_keeps_up_with_a_move_and_lets_go_of_an_empty_place(finder):
    followed = finder.follow_pair(face(centre=(85, 53)), PAIR)
    np.testing.assert_allclose(pupils(followed).mean(axis=0), (85, 53), atol=2)
    assert finder.follow_pair(np.full((100, 160), 185, np.uint8), PAIR) is None


@pytest.mark.parametrize(
    "second", [(102, 45, 60), (70, 45, 29), (160, 45, 29), (98, 75, 29), (14, 45, 29)]
)
def test_a_pair_must_be_alike_apart_level_and_in_order(second):
    assert cascades.is_plausible(PAIR)
    assert not cascades.is_plausible(np.array([PAIR[0], second]))


def test_the_closer_look_finds_a_dim_face_that_the_plain_cascades_miss():
    dim = (face() * 0.15 + 40).astype(np.uint8)
    assert cascades.find_pair(dim) is None
    np.testing.assert_allclose(pupils(eyes.find_pair(dim)), [(58, 50), (102, 50)], atol=3)


def test_registration_takes_out_most_of_a_misplaced_box():
    starts = np.array([58, 50]) + np.array([[-1.5, 0], [1.5, 0], [0, 1.5], [0, -1.5]])
    ends = np.array([views.registered(face(), PAIR, start) for start in starts])
    assert np.ptp(ends, axis=0).max() < 1  # from 3


def test_a_levelled_patch_does_not_depend_on_tilt_or_distance():
    def patch(spacing, tilt_deg):
        half = spacing / 2 * np.exp(1j * np.radians(tilt_deg)) * np.array([-1, 1])
        pair = np.column_stack([200 + half.real, 150 + half.imag, (30, 30)])
        frame = face((1, 1), centre=(200, 150), spacing=spacing, tilt_deg=tilt_deg, size=(400, 300))
        return levelled(frame, pair, pair[0, :2], 0.8, (30, 20)).astype(float)

    assert np.abs(patch(100, 0) - patch(190, 20)).mean() < 1.5


def test_the_crop_is_rows_52_to_82_of_the_box():
    rows = np.arange(200, dtype=np.uint8)[:, None].repeat(300, axis=1)
    cut = crops.eye_crops(rows, np.array([[59.5, 69.5, 100], [199.5, 99.5, 200]]))
    assert cut.shape == (2, 30, 100)
    np.testing.assert_array_equal(cut[0, :, 0], 20 + np.arange(52, 82))
    np.testing.assert_allclose(cut[1, :, 0], 2 * np.arange(52, 82) + 0.5, atol=0.5)


def test_the_ten_position_features():
    found = crops.position_features(np.array([[10.0, 20, 7], [40, 24, 9]]), 100)
    np.testing.assert_allclose(100 * found, [10, 20, 40, 24, 7, 7, 9, 9, 30, 4])


def test_every_kind_of_frame_becomes_the_same_bytes():
    frame = face()
    for other in (frame / 255, frame.astype(np.uint16) * 257, np.dstack([frame] * 3)):
        np.testing.assert_array_equal(as_bytes(other), frame)


def test_shut_blurred_and_absent_eyes_are_not_chosen():
    sharp, away = face(), np.full((100, 160), 0, np.uint8)
    frames = [sharp, face(shut=True), sharp, cv2.blur(sharp, (3, 3)), away, sharp]
    assert best_of(frames, 3).tolist() == [0, 2, 5]


def test_both_eyes_are_found_in_all_five_rice_frames(samples):
    files = sorted((samples / "tabletgaze" / "frames").glob("*.jpg"))
    assert len(files) == 5
    for file in files:
        frame = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        close, plain = eyes.find_pair(frame), cascades.find_pair(frame)
        assert np.abs(close - plain)[:, :2].max() < 0.1 * spacing_px(plain)


def test_real_spectacles_that_defeat_the_plain_cascades_are_found(samples):
    files = sorted((samples / "webcam-16-targets" / "s1" / "3").glob("*.jpg"))[:5]
    frames = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files]
    assert sum(cascades.find_pair(frame) is not None for frame in frames) < 3
    found = np.array([pair for pair in map(eyes.find_pair, frames) if pair is not None])
    assert len(found) >= 4
    assert np.ptp(found[:, :, :2], axis=0).max() < 0.5 * spacing_px(found[0])  # the head is still
