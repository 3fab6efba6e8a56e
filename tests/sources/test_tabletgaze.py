import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
from estimators.tablet.faces import face
from scipy.io import savemat

from simeye import InputError
from simeye.evaluation.scoring import score
from simeye.sources.tabletgaze import is_tabletgaze, read_tabletgaze

DOTS = np.array([[1.0, 0.65], [21.52, 13.49], [7.84, 10.28]])
STARTS = 2 + np.arange(12 * 4 * 4).reshape(12, 4, 4) / 100
TICK_S = 0.02


def write_video(file, times_s, picture):
    """Lossless, with each frame's time in ticks written into its corner."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(file), "w") as video:
        stream = video.add_stream("libx264", options={"qp": "0", "preset": "ultrafast"})
        stream.width, stream.height, stream.pix_fmt = 160, 100, "yuvj420p"
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for time_s in times_s:
            image = picture(time_s).copy()
            image[0, :2] = divmod(round(time_s / TICK_S), 256)
            frame = av.VideoFrame.from_ndarray(image, "gray")
            frame.pts, frame.time_base = round(1000 * time_s), Fraction(1, 1000)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def times_of(data, rows):
    return np.rint(255 * data.images["front"].read(rows)[:, 0, :2]) @ [256, 1] * TICK_S


def write_session(root, subject, trial, posture, end_s=11.0):
    """The rate drops partway, and the eyes are shut from 1.9 to 2.1 s into each dot."""
    start = STARTS[subject - 1, trial - 1, posture - 1]
    pictures = [face(dot) for dot in DOTS] + [face(shut=True)]

    def picture(time_s):
        dot, into = divmod(max(time_s - start, 0), 3)
        return pictures[-1 if 1.9 < into < 2.1 else min(int(dot), 2)]

    times = np.r_[np.arange(0, 3, 0.04), np.arange(3, end_s + 1, 0.12)]
    write_video(root / str(subject) / f"{subject}_{trial}_{posture}.mp4", times, picture)


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    root = tmp_path_factory.mktemp("rice") / "TabletGazeDataset"
    for numbers in [(2, 1, 1), (2, 3, 2), (12, 1, 4)]:
        write_session(root, *numbers, end_s=12)
    savemat(root / "gazePts.mat", {"gazePts": {"Y_h_reg": DOTS[:, 0], "Y_v_reg": DOTS[:, 1]}})
    savemat(root / "startTime.mat", {"startTime": STARTS})
    return root


@pytest.fixture
def root(download, tmp_path):
    return shutil.copytree(download, tmp_path / "copy")


def test_the_folder_or_its_parent_is_recognised(download, tmp_path):
    assert is_tabletgaze(download) and is_tabletgaze(download.parent)
    assert not is_tabletgaze(tmp_path) and not is_tabletgaze(download / "gazePts.mat")


def test_each_dot_gives_five_open_eyed_frames_from_its_window(download):
    data = read_tabletgaze(download.parent)
    assert (len(data), data.unit, data.problems) == (3 * 3 * 5, "cm", ())
    assert data.subject[::15].tolist() == ["2", "2", "12"]
    assert data.attributes["posture"][::15].tolist() == ["sitting", "standing", "lying"]
    np.testing.assert_array_equal(data.labels[15:30], DOTS.repeat(5, axis=0))
    into = times_of(data, np.arange(15, 30)).reshape(3, 5) - STARTS[1, 2, 1] - [[0], [3], [6]]
    assert ((into >= 1.5) & (into < 2.5) & ~((into > 1.9) & (into < 2.1))).all()
    assert (np.diff(into) > 0).all()
    np.testing.assert_array_equal(
        times_of(data, np.array([29, 16])), times_of(data, np.arange(30))[[29, 16]]
    )


def test_the_published_pipeline_runs_on_it(download):
    result = score(read_tabletgaze(download), "tabletgaze-mhog-knn", "subject")
    assert (result.evidence.test_frames, result.error.unit) == (45, "cm")
    assert result.error.mean < 0.2 * result.chance.mean


def test_short_and_damaged_videos_are_counted_and_named(root):
    write_session(root, 3, 1, 1, end_s=4.5)
    (root / "3" / "3_2_1.mp4").write_bytes(b"not a video")
    data = read_tabletgaze(root)
    assert data.left_out_counts() == {"unreadable image": 25}
    assert data.problems == (
        "3/3_1_1.mp4 has no frames for 2 of its 3 dots",
        "3/3_2_1.mp4 has no frames for 3 of its 3 dots",
    )
    unread = np.isnan(times_of(data, np.flatnonzero(data.subject == "3")))
    assert unread.tolist() == [False] * 5 + [True] * 25


def test_the_lists_and_label_files_may_be_elsewhere(root):
    (root / "startTime.mat").rename(root.parent / "starts.mat")
    (root.parent / "drift.txt").write_text("# drifted\n2/2_3_2.MP4\n\n40 # absent\n", "utf-16")
    (root / "subjects.csv").write_text("Subject;Glasses\n12;Yes\n2;no\n")
    (root / "tabletgaze.toml").write_text(
        'start_times = "../starts.mat"\nleave_out = "../drift.txt"'
    )
    data = read_tabletgaze(root)
    assert data.usable[::15].tolist() == [True, False, True]
    assert data.attributes["glasses"][::15].tolist() == ["no", "no", "yes"]
    assert data.problems == ("drift.txt lists 40, which is not here",)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gazePts.mat", None, "gazePts.mat: missing"),
        ("startTime.mat", "rubbish", "startTime.mat: not a MATLAB v5 file"),
        ("13/13_1_1.mp4", "", "no start time for 13/13_1_1.mp4"),
        ("2/2_0_1.mp4", "", "no start time for 2/2_0_1.mp4"),
        ("leave-out.txt", "2\n2-1-1", "line 2: '2-1-1' is neither"),
        ("subjects.csv", "subject,glasses\n2,no", "subject 12 has videos but no row"),
        ("subjects.csv", "subject,glasses\n2,no\n2,yes", "line 3: subject 2 is listed twice"),
        ("tabletgaze.toml", 'leave_out = "absent.txt"', "there is no file .*absent.txt"),
        ("tabletgaze.toml", 'subject = "a.csv"', "Did you mean 'subjects'"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(root, name, content, message):
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).unlink() if content is None else (root / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_tabletgaze(root)


def test_the_real_label_files_give_the_published_grid_and_start(samples, tmp_path):
    for name in ("gazePts.mat", "startTime.mat"):
        shutil.copy(samples / "tabletgaze" / name, tmp_path)
    write_video(tmp_path / "1" / "1_1_2.mp4", np.arange(0, 111, 1.0), lambda _: face())
    data = read_tabletgaze(tmp_path)
    assert len(data) == 175
    np.testing.assert_allclose(data.labels[:10:5], [[7.84, 0.65], [11.26, 7.07]])
    chance = np.linalg.norm(data.labels - data.labels.mean(axis=0), axis=1).mean()
    assert chance == pytest.approx(7.638, abs=1e-3)
    np.testing.assert_allclose(times_of(data, np.flatnonzero(data.usable)), 7 + 3 * np.arange(35))
