"""The columns that a front's table has only when its study goes by them."""

from collections.abc import Sequence

from simeye.results.records import Design


def further_columns(front: Sequence[Design], by: str) -> dict[str, list[str]]:
    """By title, a cell for each design. `by` is the statistic that the study minimised."""
    columns: dict[str, list[float | None]] = {
        "Price": [d.price for d in front],
        "Own cost": [d.own_cost for d in front],
        "95th percentile": [d.error.p95 for d in front if by == "p95"],
        "Worst wearer": [d.worst for d in front if by == "worst"],
    }
    return {
        title: [_cell(value) for value in values]
        for title, values in columns.items()
        if any(value is not None for value in values)
    }


def _cell(value: float | None) -> str:
    """A user's own cost has no usual size, so a small one keeps its digits."""
    return "unknown" if value is None else format(value, ",.2f" if value >= 0.1 else ".3g")
