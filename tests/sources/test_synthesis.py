import json
from operator import itemgetter

import cv2
import numpy as np
import pytest
import torch
from builders import layout_of

from simeye import InputError, Layout, TorchDataset, open_dataset, render_dataset
from simeye.sources import synthesis

KEYS = {"subjects": 2, "frames": 30, "resolution": 48}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(synthesis, "PIECE_FRAMES", 8)
        results = [
            render_dataset(layout_of(mirror=True), folder / form, format=form, **KEYS)
            for form in ("shards", "plain")
        ]
    return folder, results[0]


def test_shards_and_the_plain_capture_hold_the_same_data(rendered):
    shards, plain = (open_dataset(rendered[0] / form) for form in ("shards", "plain"))
    rows = np.array([59, 0, 31, 9])
    assert len(shards) == len(plain) == 60
    np.testing.assert_allclose(plain.labels, shards.labels, atol=1e-4)
    np.testing.assert_array_equal(plain.held_out, shards.held_out)
    np.testing.assert_array_equal(
        plain.images["eye-mirror"].read(rows), shards.images["eye-mirror"].read(rows)
    )
    truth = json.loads(next((rendered[0] / "plain").rglob("000009.json")).read_text())
    assert len(truth["pupil_ellipse"]) == 5


def test_it_loads_into_pytorch_with_masks_that_match_the_ellipses(rendered):
    data = TorchDataset(rendered[0] / "shards", blinks=True)
    batch = next(iter(torch.utils.data.DataLoader(data, batch_size=len(data))))
    assert batch["eye/image"].shape == (60, 1, 48, 48)
    pupil, clear = data.manifest["mask_parts"].index("pupil"), batch["eye/pupil_seen_share"] == 1
    offsets = [
        (torch.nonzero(mask == pupil).float().mean(0).flip(0) - ellipse[:2]).norm()
        for mask, ellipse in zip(
            batch["eye/mask"][clear], batch["eye/pupil_ellipse"][clear], strict=True
        )
    ]
    assert np.median(offsets) < 0.3
    assert rendered[1].pupil["eye"]["seen"] == pytest.approx(
        (batch["eye/pupil_state"] == 0).float().mean()
    )


def test_a_split_has_its_own_wearings_and_no_blinks(tmp_path):
    folder = render_dataset(layout_of(), tmp_path, subjects=1, frames=200).folder
    whole = open_dataset(folder)
    assert not whole.usable.all()
    for split, rows in (("train", ~whole.held_out), ("test", whole.held_out), (None, True)):
        labels = torch.stack(list(TorchDataset(folder, split, transform=itemgetter("labels"))))
        assert labels.dtype == torch.float32
        np.testing.assert_allclose(labels, whole.labels[rows & whole.usable], atol=1e-5)
    with pytest.raises(InputError, match="split is 'train', 'test' or None"):
        TorchDataset(folder, "validation")


def test_workers_render_the_folders_items_on_the_fly_and_share_them(rendered, monkeypatch):
    monkeypatch.setattr(synthesis, "PIECE_FRAMES", 8)
    stored = TorchDataset(rendered[0] / "shards", "train")
    live = TorchDataset.simulated(layout_of(mirror=True), "train", **KEYS)
    order = np.random.default_rng(0).permutation(len(stored)).tolist()
    batches = list(torch.utils.data.DataLoader(live, 16, sampler=order, num_workers=1))
    monkeypatch.delattr(synthesis.Synthesis, "piece")  # a later epoch renders nothing
    batches.append(torch.utils.data.default_collate(list(live)))
    for batch, rows in ((batches[0], order[:16]), (batches[-1], range(len(stored)))):
        expected = torch.utils.data.default_collate([stored[row] for row in rows])
        for key in ("subject", "left_out"):
            assert batch.pop(key) == expected.pop(key)
        torch.testing.assert_close(batch, expected, rtol=0, atol=0, equal_nan=True)


def test_a_plain_capture_is_not_taken_for_damaged_shards(rendered):
    with pytest.raises(InputError, match="is a plain capture"):
        TorchDataset(rendered[0] / "plain")


def test_frames_that_would_not_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr("simeye.api.torch_dataset.MEMORY_SHARE", 0)
    with pytest.raises(InputError, match="Write them with render_dataset"):
        TorchDataset.simulated(layout_of(), subjects=1, frames=30)


def test_there_is_a_contact_sheet_and_nothing_is_overwritten(rendered):
    assert cv2.imread(str(rendered[0] / "shards" / "contact-sheet.png")).std() > 20
    with pytest.raises(InputError, match="already exists"):
        render_dataset("one-below", rendered[0] / "shards")


def test_an_unfinished_data_set_does_not_read_as_one_until_the_same_call_finishes_it(tmp_path):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render_dataset("one-below", tmp_path, progress=stop, **KEYS)
    with pytest.raises(InputError, match="not a capture"):
        open_dataset(tmp_path)
    with pytest.raises(InputError, match="other settings"):
        render_dataset("one-below", tmp_path, seed=1, **KEYS)
    steps = []
    resumed = render_dataset(
        "one-below", tmp_path, progress=lambda *step: steps.append(step), **KEYS
    )
    assert (steps, resumed.frames, len(open_dataset(tmp_path))) == ([(1, 2), (2, 2)], 60, 60)


def test_a_tablets_set_has_its_unit_and_leaves_out_the_frames_that_lost_an_eye(tmp_path):
    narrow = Layout.load("galaxy-tab-s").with_cameras(fov_deg=30)
    options = {"subjects": 1, "frames": 48}
    result = render_dataset(narrow, tmp_path / "set", **options)
    data, frames = open_dataset(tmp_path / "set"), TorchDataset(tmp_path / "set")
    black = {n: ~each.read(np.arange(48)).any(axis=(1, 2)) for n, each in data.images.items()}
    lost = np.any(list(black.values()), axis=0)
    assert data.unit == "cm"
    assert 0 < lost.sum() < 48
    assert not data.usable[lost].any()
    assert (data.left_out[~lost] != "eye outside the view").all()
    for name, rows in black.items():
        assert result.pupil[name]["eye outside the view"] == rows.mean()
        assert frames.manifest["cameras"][name]["crop_of"] == "front"
    assert TorchDataset.simulated(narrow, **options).rows.tolist() == frames.rows.tolist()
    assert all(frame["front-left/image"].any() for frame in frames)


def test_a_tablet_too_coarse_to_find_eyes_says_so_and_gives_no_black_frames(tmp_path):
    options = {"subjects": 1, "frames": 6, "resolution": 32}
    result = render_dataset("galaxy-tab-s", tmp_path / "set", **options)
    assert "pupil seen in 0.0% of frames; otherwise: eyes too small to find" in str(result)
    with pytest.raises(InputError, match=r"Every frame is left out: .*eyes too small"):
        TorchDataset.simulated("galaxy-tab-s", **options)
