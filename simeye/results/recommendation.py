"""Which finalist to build, why, and which rivals it cannot be told apart from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simeye.design.cost import Cost
from simeye.evaluation.intervals import Difference, unit_means
from simeye.evaluation.scoring import Score
from simeye.evaluation.warnings import is_near_chance

TOLERANCE = 0.1  # a cheaper layout is preferred at up to this much more error
COST_WORDS = {
    "cameras": "{:g} camera(s)",
    "pixels": "{:g} pixel(s)",
    "power_mw": "{:.1f} mW",
    "data_rate_kbit_s": "{:,.0f} kbit/s",
    "price": "a price of {:g}",
    "own": "a cost of {:g}",
}
MEASURES = {"mean": "mean error", "p95": "95th-percentile error", "worst": "worst-wearer error"}


@dataclass(frozen=True)
class Rival:
    number: int
    difference: Difference  # its mean error less the recommended one's, on the reporting data
    told_apart: bool


@dataclass(frozen=True)
class Recommendation:
    number: int
    reason: str
    rivals: tuple[Rival, ...]  # the other finalists, from the least error

    def __str__(self) -> str:
        better = [r for r in self.rivals if r.told_apart and r.difference.mean < 0]
        alike = [f"trial {r.number} ({r.difference})" for r in self.rivals if not r.told_apart]
        worse = [f"trial {r.number}, by {-r.difference}" for r in better]
        groups = {"cannot be told apart from": alike, "has clearly more mean error than": worse}
        findings = [f"{verb} {' and '.join(rivals)}" for verb, rivals in groups.items() if rivals]
        if self.rivals and not findings:
            findings = ["has clearly less mean error than every other finalist"]
        paired = f" Paired on the reporting data, it {', and '.join(findings)}." * bool(findings)
        advice = (
            f"Compare trial {self.number} with the more accurate trial {better[0].number} "
            f"before you build. The rule picked trial {self.number}."
            if better
            else f"Build trial {self.number}."
        )
        return f"{advice} {self.reason}{paired}"


def judged(score: Score, by: str) -> float:
    """The `mean`, the `p95`, or the mean of the `worst` wearer or, for one person, held-out group."""
    if by != "worst":
        return float(getattr(score.error, by))
    assert score.frames is not None
    return float(unit_means(score.frames.errors, score.frames.units).max())


def recommend(
    costs: Mapping[int, Cost],
    choosing: Mapping[int, Score],
    reported: Mapping[int, Score],
    objectives: Sequence[str],
    by: str = "mean",
) -> Recommendation | None:
    """The cheapest finalist within TOLERANCE of the best, by the objectives in their order.

    All three mappings are by trial number, and the finalists are the keys of `reported`. The choice
    rests on `choosing` alone; the reported scores only say how its rivals compare. Nothing is
    recommended where the choice is near chance in either.
    """
    if not reported:
        return None
    errors = {number: judged(choosing[number], by) for number in sorted(reported)}
    best = min(errors, key=errors.__getitem__)

    def spent(number: int) -> list[float]:
        return [getattr(costs[number], name) for name in objectives]

    def in_words(number: int) -> str:
        return " and ".join(
            COST_WORDS[name].format(value).replace("(s)", "s" * (value != 1))
            for name, value in zip(objectives, spent(number), strict=True)
        )

    def more(number: int, than: int) -> str:
        return f"{errors[number] / max(errors[than], 1e-12) - 1:.0%} more"

    near = [number for number in errors if errors[number] <= (1 + TOLERANCE) * errors[best]]
    chosen = min(near, key=lambda number: (spent(number), errors[number]))
    if any(
        is_near_chance(s[chosen].error.mean, s[chosen].chance.mean) for s in (choosing, reported)
    ):
        return None
    measure = MEASURES[by]
    if chosen == best:
        reason = f"In the choosing stage it had the least {measure}"
    else:
        reason = (
            f"It needs {in_words(chosen)} where the most accurate, trial {best}, needs "
            f"{in_words(best)}, and in the choosing stage had only {more(chosen, best)} {measure}"
        )
    if cheaper := [number for number in errors if spent(number) < spent(chosen)]:
        next_best = min(cheaper, key=errors.__getitem__)
        reason += (
            f"; the best cheaper one, trial {next_best} with {in_words(next_best)}, "
            f"had {more(next_best, chosen)}"
        )
    rivals = [_rival(number, reported[number], reported[chosen]) for number in errors]
    others = (rival for rival in rivals if rival.number != chosen)
    return Recommendation(
        chosen, f"{reason}.", tuple(sorted(others, key=lambda rival: rival.difference.mean))
    )


def _rival(number: int, theirs: Score, ours: Score) -> Rival:
    assert theirs.frames is not None and ours.frames is not None
    gap = Difference.paired(
        theirs.frames.errors,
        theirs.frames.units,
        ours.frames.errors,
        ours.frames.units,
        ours.error.unit,
    )
    return Rival(number, gap, gap.is_clear)
