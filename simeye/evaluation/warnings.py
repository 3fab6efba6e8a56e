"""What must be said before an error: that the design cannot be built, or that it hardly tracks."""

from collections.abc import Iterable

# Of the error of always answering the mean. Above it, the estimates explain little of the gaze.
NEAR_CHANCE = 0.5


def is_near_chance(error: float, chance: float | None) -> bool:
    return chance is not None and error > NEAR_CHANCE * chance


def warnings(problems: Iterable[str], error: float, chance: float | None) -> tuple[str, ...]:
    """Every result with an error has these as its `warnings`, and every output begins with them."""
    found = [f"cannot be built: {problem}" for problem in problems]
    if chance and is_near_chance(error, chance):
        found.append(
            f"near chance: the error is {error / chance:.0%} of the {chance:.2f} that always "
            "answering the mean gives, so this hardly tracks gaze"
        )
    return tuple(found)


def flags(problems: Iterable[object], error: float, chance: float | None) -> str:
    """The same in a few words, for a table."""
    applying = {"cannot be built": any(problems), "near chance": is_near_chance(error, chance)}
    return ", ".join(flag for flag, applies in applying.items() if applies)
