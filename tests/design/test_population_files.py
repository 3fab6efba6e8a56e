import pytest

from simeye import InputError, Population


@pytest.mark.parametrize(
    "text",
    [
        "lashes.length_mm = 7",
        'lashes.length_mm = "7"',
        "[population]\nlashes.length_mm = 7",
        "seed = 3\n[search]\ntrials = 5\n[Population.Lashes]\nlength_mm = 7",
        'population = "other.toml"\n[search]\ntrials = 5',
    ],
)
def test_a_population_reads_alike_from_its_own_file_and_from_a_study(text, tmp_path):
    (tmp_path / "other.toml").write_text("lashes.length_mm = 7")
    (tmp_path / "mine.toml").write_text(text)
    mine = Population.load(tmp_path / "mine.toml")
    assert (mine.name, mine.lashes.length_mm.mean, mine.lashes.length_mm.sd) == ("mine", 7, 0)
    assert mine.face == Population.load("adults").face


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing yet", "it is empty"),
        ('lashes.length_mm = "long"', "write a number"),
        ('lashes.length_mm = "nan"', "length_mm"),
        ("asymmetry = 1\n[population]\nlashes.length_mm = 7", "unknown key 'population'"),
    ],
)
def test_a_file_that_describes_no_population_is_not_read_as_the_default(text, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Population.load(tmp_path / "mine.toml")
