import numpy as np
import pytest

from simeye import InputError
from simeye.sources.timestamps import read_timestamps

TIMES = 12.5 + np.arange(8) / 50


@pytest.mark.parametrize(
    ("line", "mark", "encoding"),
    [
        ("{n},{s:.4f}", ".", "utf-16"),
        ("{n},{ms:.0f},", ".", "utf-8-sig"),
        ("{n};{s:.4f}", ",", "utf-8"),
        ('"{n}","{s:.4f}"', ",", "utf-8"),
        ("{n} {s:.4f}", ",", "utf-8"),
        ("{s:.4f}", ",", "utf-8"),
    ],
)
def test_any_separator_and_decimal_mark_give_the_same_times(tmp_path, line, mark, encoding):
    lines = [line.format(n=n, s=s, ms=s * 1000).replace(".", mark) for n, s in enumerate(TIMES)]
    (tmp_path / "t.csv").write_text("\n".join(["# camera 2", "frame,time", *lines, ""]), encoding)
    np.testing.assert_allclose(read_timestamps(tmp_path / "t.csv"), TIMES)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{s},{n}", "counts frames"),
        ("{n},1.7E+12", "rounded off"),
        ("{n},{s},ok", "line 1: .* not a number"),
    ],
)
def test_a_last_column_that_cannot_be_times_is_refused(tmp_path, line, cause):
    (tmp_path / "t.csv").write_text("\n".join(line.format(n=n, s=s) for n, s in enumerate(TIMES)))
    with pytest.raises(InputError, match=cause):
        read_timestamps(tmp_path / "t.csv")
