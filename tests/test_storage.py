import errno

import pytest

import simeye
from simeye import InputError, storage


def test_no_spelling_of_a_path_replaces_a_file(tmp_path):
    (tmp_path / "keep.toml").write_text("mine")
    (tmp_path / "link").symlink_to(tmp_path)
    for spelt in ("keep.toml", "typo/../keep.toml", "link/typo/../keep.toml"):
        with pytest.raises(InputError, match="already exists"):
            simeye.new("layout", tmp_path / spelt)
    with pytest.raises(InputError, match="already exists"):
        simeye.export("one-below", tmp_path / "typo/..")
    assert (tmp_path / "keep.toml").read_text() == "mine"
    assert not (tmp_path / "typo").exists()


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(InputError, match="already exists"), storage.whole(tmp_path / "a") as draft:
        draft.write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]


@pytest.mark.parametrize("exists", [False, True])
def test_a_full_disk_leaves_nothing_names_the_output_and_allows_a_retry(tmp_path, exists):
    out, written = tmp_path / "out", []
    if exists:
        out.mkdir()

    def filling(descriptor):
        written.append(descriptor)
        if len(written) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError) as failure:
        patch.setattr(storage.os, "fsync", filling)
        simeye.export("one-below", out)
    assert failure.value.filename == str(out)
    assert list(tmp_path.rglob("*")) == [out] * exists
    assert set(simeye.export("one-below", out).files) == {path.name for path in out.iterdir()}


def test_render_leaves_a_folder_called_unfinished_alone(tmp_path):
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished" / "novel.txt").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        simeye.render_dataset("one-below", tmp_path, subjects=1, frames=30)
    assert (tmp_path / "unfinished" / "novel.txt").read_text() == "mine"
