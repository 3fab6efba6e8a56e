import cv2
import numpy as np
import pytest

from simeye import InputError, evaluate, inspect, open_dataset

from . import devices
from .devices import GAZES_DEG

SHOWN = {"train": np.repeat([0, 2, 4, 6, 8], 3), "test": np.repeat([1, 3, 5, 7], 3)}


@pytest.fixture
def root(tmp_path):
    places = devices.screen_pixels(GAZES_DEG, (641.3, 400.8), (2560, 1600), 510)
    for subject in ("2", "10"):
        for half, shown in SHOWN.items():
            for camera in "0123":
                folder = tmp_path / "data" / subject / half / camera
                folder.mkdir(parents=True)
                for number, gaze in enumerate(shown):
                    framed = np.pad(devices.eyes()[gaze], 2, constant_values=255)
                    cv2.imwrite(str(folder / f"{number}.png"), np.dstack([framed] * 3))
            np.save(folder.parent / "Y.npy", np.rint(places[shown]).astype(np.int16))
    return tmp_path / "data"


def test_screen_pixels_become_directions_and_the_given_split_is_kept(root):
    data = open_dataset(root)
    assert (data.format, list(data.images)) == ("invisibleeye", list("0123"))
    assert data.subject.tolist() == ["2"] * 27 + ["10"] * 27
    assert data.held_out.tolist() == ([False] * 15 + [True] * 12) * 2
    devices.assert_labels_match_pictures(data, "3")
    result = evaluate(capture=root, split="given", estimator="kernel-ridge", workers=1)
    assert result.protocol.test_frames == 24 and result.error.mean < result.chance.mean / 2


def test_one_subject_and_the_unpacked_archives_folder_are_recognised(root):
    assert (inspect(root / "10").subjects, inspect(root.parent).subjects) == (1, 2)


def test_missing_pictures_are_counted(root):
    (root / "2/test/1/4.png").unlink()
    data = open_dataset(root)
    assert np.flatnonzero(~data.usable).tolist() == [19]
    assert devices.has_problem(data, "camera '1'", "missing")


def test_labels_of_the_wrong_shape_are_refused(root):
    np.save(root / "2/train/Y.npy", np.zeros((15, 3)))
    with pytest.raises(InputError, match=r"Y\.npy"):
        open_dataset(root)


def test_pickled_labels_are_not_loaded_and_cost_only_their_own_frames(root):
    whole = len(open_dataset(root))
    lost = len(np.load(root / "2/train/Y.npy"))
    np.save(root / "2/train/Y.npy", np.array([{}], object))
    data = open_dataset(root)
    assert len(data) == whole - lost and "Y.npy is not used: damaged" in data.problems[0]
