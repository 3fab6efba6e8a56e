"""Videos that disagree with their timestamps. Each frame's grey level is its true number."""

import cv2
import numpy as np
import pytest

from simeye import open_dataset
from simeye.sources.videos import Part, video_stream

from . import devices

NUMBERS = np.arange(60)
TIMES = 100 + NUMBERS / 30


def pictures(numbers):
    return [np.full((16, 16), 4 * number, np.uint8) for number in numbers]


def write_bare(path, wiped=(), cut=()):
    jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in pictures(NUMBERS)]
    kept = (bytes(len(j)) if n in wiped else j for n, j in enumerate(jpegs) if n not in cut)
    path.write_bytes(b"".join(kept))
    return path


def shown(images, rows):
    return np.rint(images.read(rows)[:, 0, 0] * 255 / 4).astype(int).tolist()


def lost_rows(video, time_s=TIMES, numbers=NUMBERS):
    """The timestamps left without a frame, and the problems. All others have their own frame."""
    problems = []
    stream = video_stream([Part(video, time_s)], problems)
    rows = np.flatnonzero(stream.present)
    assert not len(rows) or shown(stream.images, rows) == numbers[rows].tolist()
    return np.flatnonzero(~stream.present).tolist(), " ".join(problems)


def test_wiped_frames_of_a_bare_stream_shift_no_other(tmp_path):
    lost, problems = lost_rows(write_bare(tmp_path / "a.mjpeg", wiped=(10, 11, 30, 45)))
    assert lost == [9, 10, 11, 29, 30, 44, 45] and "damaged from frame 9" in problems


def test_holes_that_do_not_add_up_end_the_usable_frames(tmp_path):
    lost, problems = lost_rows(write_bare(tmp_path / "a.mjpeg", wiped=[10], cut=[30]))
    assert lost == list(range(9, 60)) and "cannot be told" in problems


@pytest.mark.parametrize(("cut", "said"), [([59], "up to 1 out of step"), ([5, 6, 7], "skipped")])
def test_a_loss_that_cannot_be_placed_is_named_and_not_blamed_on_transcoding(tmp_path, cut, said):
    lost, problems = lost_rows(write_bare(tmp_path / "a.mjpeg", cut=cut))
    assert len(lost) == (1 if len(cut) == 1 else 60)
    assert said in problems and "transcoding" not in problems


def test_wiped_frames_shift_no_row_of_a_plain_capture(tmp_path):
    write_bare(tmp_path / "a.mjpeg", wiped=[20])
    lines = [f"a.mjpeg,{number},{number},0" for number in NUMBERS]
    (tmp_path / "labels.csv").write_text("\n".join(["camera.a,frame,yaw_deg,pitch_deg", *lines]))
    data = open_dataset(tmp_path)
    rows = np.flatnonzero(data.usable)
    assert shown(data.images["a"], rows) == rows.tolist() == np.delete(NUMBERS, [19, 20]).tolist()


@pytest.mark.parametrize("cut", [[20], [10, 11, 12, 40]])
def test_a_videos_own_times_tell_which_frames_it_lost(tmp_path, cut):
    kept = np.delete(NUMBERS, cut)
    devices.write_video(tmp_path / "a.mp4", pictures(kept), TIMES[kept])
    assert lost_rows(tmp_path / "a.mp4")[0] == cut


def test_a_stall_is_sound_until_the_video_is_resampled_to_the_same_count(tmp_path):
    kept, path = np.delete(NUMBERS, np.s_[20:30]), tmp_path / "a.mp4"
    devices.write_video(path, pictures(kept), TIMES[kept])
    assert lost_rows(path, TIMES[kept], kept) == ([], "")
    even = np.linspace(TIMES[0], TIMES[-1], len(kept))
    devices.write_video(path, pictures(kept[TIMES[kept].searchsorted(even, "right") - 1]), even)
    lost, problems = lost_rows(path, TIMES[kept], kept)
    assert len(lost) == len(kept) and "transcoding" in problems


def test_the_same_frames_at_a_nominal_rate_are_paired_in_order_with_a_problem(tmp_path):
    devices.write_video(tmp_path / "a.mp4", pictures(NUMBERS), NUMBERS / 25)
    lost, problems = lost_rows(tmp_path / "a.mp4")
    assert not lost and "up to 0.39 s from its timestamps" in problems
