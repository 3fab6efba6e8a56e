from dataclasses import replace

import numpy as np
import pytest
from builders import blob_dataset

from simeye.dataset import splits
from simeye.dataset.dataset import Dataset, Shows
from simeye.evaluation.identity import content_digest

ROWS = np.arange(40)
DATA = blob_dataset(
    np.column_stack([ROWS, -ROWS]) / 4,
    session=ROWS // 10,
    held_out=ROWS >= 20,
    train_only=ROWS % 3 == 0,
    viewpoints_deg=np.tile(ROWS[:, None, None], 2),
    attributes={"glasses": ROWS % 2},
    prepared={"pupils": ROWS * 2},
    extras={"time_ns": ROWS * 3},
)


def test_selecting_and_joining_carry_every_column():
    data = Dataset.joined([DATA.select(ROWS[25:]), DATA.select(ROWS < 25)])
    order = np.roll(ROWS, 15)
    assert len(data.columns()) == 10
    for key, values in DATA.columns().items():
        np.testing.assert_array_equal(data.columns()[key], values[order])
    np.testing.assert_array_equal(data.pixels()[0], DATA.pixels()[0][order])


def test_a_column_that_only_some_parts_have_is_not_dropped_silently():
    with pytest.raises(ValueError, match="train_only"):
        Dataset.joined([replace(DATA, train_only=None), DATA])


@pytest.mark.parametrize("name", ["simulation", "plain"])
def test_the_split_follows_the_fields_and_not_the_formats_name(name):
    for sessions, kind, count in ((True, "session", 1), (False, "given", 4)):
        data = replace(DATA, format=name, held_out_sessions=sessions)
        assert splits.default_split(data) == kind
        assert len(splits.folds(data, "session", data.session, 0)) == count


def test_a_recordings_digest_changes_with_anything_that_a_score_reads():
    changes = [
        {},
        {"shows": Shows.EYE_CROPS},
        {"held_out": None},
        {"viewpoints_deg": DATA.viewpoints_deg + 1},
        {"attributes": {"glasses": ROWS % 3}},
    ]
    digests = {content_digest(replace(DATA, **change)) for change in changes}
    assert len(digests) == len(changes)
