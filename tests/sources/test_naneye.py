import cv2
import numpy as np
import pytest

from simeye import InputError, inspect, open_dataset

from . import devices
from .devices import has_problem

FIRST = np.array([0])


def with_test_pixels(image, white):
    marked = image.copy()
    marked[0, :4], marked[-1, -4:], marked[:, [0, -1]] = [0, white] * 2, [0, white] * 2, 0
    return marked


def write_pgm(path, image, binary=True):
    header = "P{}\n# a comment\n{} {}\n1023\n".format(5 if binary else 2, *image.shape[::-1])
    text = " ".join(map(str, image.ravel().tolist())) + "\n"
    path.write_bytes(header.encode() + (image.astype(">u2").tobytes() if binary else text.encode()))


@pytest.mark.parametrize("kind", ["binary", "ascii", "png", "avi"])
def test_each_file_kind_gives_the_same_picture_without_its_test_pixels(tmp_path, kind):
    eye = devices.eyes(side_px=320 if kind == "ascii" else 250)[0]
    marked = with_test_pixels(eye, 255)
    if kind == "png":
        cv2.imwrite(str(tmp_path / "image0.png"), cv2.cvtColor(marked, cv2.COLOR_GRAY2BGRA))
    elif kind == "avi":
        devices.write_video(tmp_path / "image.avi", [marked])
    else:
        write_pgm(
            tmp_path / "image0.pgm", np.rint(marked / 255 * 1023).astype(int), kind == "binary"
        )
    data = open_dataset(tmp_path)
    assert (data.format, data.label_source) == ("naneye", "none") and has_problem(
        data, "targets.csv"
    )
    miss = np.abs(data.images["image"].read(FIRST)[0] * 255 - eye[2:-2, 2:-2])
    assert miss.mean() < 1 if kind == "avi" else miss.max() < 0.2


def test_a_bayer_mosaic_is_found_and_becomes_luminance(tmp_path):
    eye = devices.eyes(side_px=250)[0].astype(float)
    gains = np.tile([[4.0, 5.0], [3.0, 4.0]], (125, 125))
    write_pgm(tmp_path / "0.pgm", np.rint(eye * gains).astype(int))

    def miss():
        image = open_dataset(tmp_path).images["camera"].read(FIRST)[0]
        return np.abs(image * 1023 / 4 - eye[2:-2, 2:-2]).mean()

    assert miss() < 0.5
    (tmp_path / "capture.toml").write_text("camera.camera.bayer = false")
    assert miss() > 5


def test_the_viewers_raw_snapshots_are_preferred_and_ordered_by_number(tmp_path):
    for sensor in (0, 1):
        for number in (9, 10):
            write_pgm(tmp_path / f"Raw_Sen[{sensor}]_{number}.pgm", np.full((250, 250), number))
            cv2.imwrite(
                str(tmp_path / f"Processed_Sen[{sensor}]_{number}.png"),
                np.zeros((250, 250), np.uint8),
            )
    data = open_dataset(tmp_path)
    assert list(data.images) == ["sen0", "sen1"] and has_problem(data, "paired in order")
    np.testing.assert_allclose(
        data.images["sen1"].read(np.arange(2))[:, 5, 5] * 1023, [9, 10], atol=0.01
    )


def test_a_missing_number_does_not_shift_one_camera_against_another(tmp_path):
    for name, numbers in {"a": range(5), "b": (0, 1, 3, 4)}.items():
        for number in numbers:
            write_pgm(tmp_path / f"{name}{number}.pgm", np.full((250, 250), number))
    (tmp_path / "a_timestamps.txt").touch()
    (tmp_path / "c.avi").touch()
    data = open_dataset(tmp_path)
    levels = data.images["b"].read(np.arange(5))[:, 5, 5] * 1023
    np.testing.assert_allclose(levels, [0, 1, np.nan, 3, 4], atol=0.01)
    assert has_problem(data, "a_timestamps.txt is not used") and has_problem(data, "c.avi cannot")


def test_raw_frames_listed_in_a_plain_capture_are_cropped_too(tmp_path):
    write_pgm(tmp_path / "a.pgm", with_test_pixels(np.full((250, 250), 300), 1023))
    (tmp_path / "labels.csv").write_text("camera.eye,yaw_deg,pitch_deg\na.pgm,1,2")
    np.testing.assert_allclose(
        open_dataset(tmp_path).images["eye"].read(FIRST), 300 / 1023, atol=1e-4
    )


def test_other_pictures_are_not_taken_for_a_naneye(tmp_path):
    cv2.imwrite(str(tmp_path / "photo1.png"), np.zeros((100, 120), np.uint8))
    with pytest.raises(InputError, match="not a capture"):
        open_dataset(tmp_path)


def test_real_frames_keep_their_levels(samples):
    assert inspect(samples / "naneye-2d").resolution_px == {"Laser1image": (246, 246)}
    images = open_dataset(samples / "naneye-c" / "darks").images["frame"]
    assert not images.treatment.bayer
    assert images.read(np.arange(2)).mean() * 1023 == pytest.approx(131.5, abs=0.5)
