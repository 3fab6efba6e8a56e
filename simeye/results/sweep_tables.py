"""An experiment's summary as tables of text, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from simeye.evaluation.intervals import Error
from simeye.results.records import FITTED, Comparison, Measurement, Summary

_DERIVED = ("grid", "feature", "regressor", "azimuth_deg", "elevation_deg", "repeat")
_TAKEN = {"mean": "", "best": "the best of the points", "frames": "mean over frames"}


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, title: str, rows: Sequence[dict[str, str]], notes: Sequence[str]) -> "Table":
        """Columns that are empty in every row are dropped."""
        header = tuple(name for name in rows[0] if any(row[name] for row in rows))
        cells = tuple(tuple(row[name] for name in header) for row in rows)
        return cls(title, header, cells, tuple(notes))


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.{3 if value < 1 else 2 if value < 100 else 1}f}"


def _span(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(number, ends or ()))


def _interval(error: Error | None) -> str:
    return "" if error is None else _span(error.ci95) or "too few units"


def grid_tables(summary: Summary) -> list[Table]:
    grids: dict[str, list[Measurement]] = {}
    for mean in summary.means:
        grids.setdefault(mean.params.get("grid", summary.name), []).append(mean)
    return [_grid_table(name, means) for name, means in grids.items()]


def _grid_table(name: str, means: Sequence[Measurement]) -> Table:
    keys = dict.fromkeys(key for mean in means for key in mean.params if key not in _DERIVED)
    varied = [key for key in keys if len({mean.params.get(key) for mean in means}) > 1]
    unit = means[0].error.unit
    rows = [
        {key: str(mean.params.get(key, "")) for key in varied}
        | {
            "warning": mean.flags,
            f"error ({unit})": number(mean.error.mean),
            "95% interval": _interval(mean.error),
            "over frames": number(mean.frame_mean if mean.x_error else None),
            "x": number(mean.x_error.mean if mean.x_error else None),
            "y": number(mean.y_error.mean if mean.y_error else None),
            "degrees": _span(mean.degrees),
            "chance": number(mean.chance),
            "mean of": f"{len(mean.numbers)}: {_span(mean.spread)}" * (len(mean.numbers) > 1),
        }
        for mean in means
    ]
    fixed = ", ".join(f"{key} {means[0].params[key]}" for key in keys if key not in varied)
    # One protocol for each split, and for each kind and amount of calibration.
    first_rows = {
        (p.split, p.calibration, mean.params.get("calibration_frames")): (index, p)
        for index, mean in reversed(list(enumerate(means, 1)))
        for p in [mean.protocol]
    }
    protocols = [f"Row {index}: {protocol}" for index, protocol in sorted(first_rows.values())]
    return Table.of(name, rows, [f"In every row: {fixed}.", *protocols])


def published_table(summary: Summary) -> Table | None:
    if not summary.published:
        return None
    notes = [
        f"{note[0].upper()}{note[1:]}." for note in {c.note: 0 for c in summary.published} if note
    ]
    if any(comparison.role == FITTED for comparison in summary.published):
        notes.append(
            "The conditions were adjusted to give the fitted value, so it is no evidence. The "
            "baseline is the ratio that repeating it for every other value would give."
        )
    rows = [_compared(comparison) for comparison in summary.published]
    return Table.of("Beside the published values", rows, notes)


def _compared(comparison: Comparison) -> dict[str, str]:
    error, taken = comparison.error, _TAKEN[comparison.take]
    return {
        "value": comparison.label,
        "published": f"{comparison.published:g} {comparison.unit}",
        "simeye": f"{number(comparison.simeye)} {error.unit}" if error else "not measured",
        "95% interval": "" if comparison.take == "frames" else _interval(error),
        "ratio": "" if comparison.ratio is None else f"{comparison.ratio:.2f}",
        "baseline": f"{comparison.baseline_ratio:.2f}" if comparison.baseline_ratio else "",
        "is": f"{comparison.role}, {taken}" if taken else comparison.role if error else "",
    }


def remarks(summary: Summary) -> list[str]:
    """What was skipped, and the data's own problems."""
    reasons = Counter(skipped.reason for skipped in summary.skipped)
    found = [f"skipped {count} of the points: {reason}" for reason, count in reasons.items()]
    return [*found, *summary.notes]
