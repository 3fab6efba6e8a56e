"""Who is served worst: errors of groups of wearers, each set against everyone else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.stats import ttest_ind

from simeye.arrays import Array
from simeye.dataset.dataset import Unit
from simeye.evaluation.intervals import MIN_UNITS, Error
from simeye.eye.wearers import Wearer

FALSE_ALARMS = 0.05  # the chance of naming any group at all, where no trait matters
HOODED_FROM_MM = 2.4  # of the fold's bulge: rarely reached without hooding


@dataclass(frozen=True)
class Group:
    trait: str
    name: str
    wearers: int
    error: Error
    ratio: float  # of its mean error to that of everyone else
    clearly_worse: bool  # by Welch's test, allowing for the number of groups looked at


def _band(value: float, edges: tuple[float, float], *names: str) -> str:
    return names[int(np.searchsorted(edges, value))]


def _lids(wearer: Wearer) -> str:
    if wearer.left.face.epicanthus:
        return "epicanthic fold"
    return "hooded" if wearer.left.face.hood > HOODED_FROM_MM else "open"


def _lashes(wearer: Wearer) -> str:
    if wearer.left.lashes.mascara:
        return "mascara"
    return "long" if wearer.left.lashes.length_mm > 7.5 else "short"


# The edges cut the simulated population roughly into thirds.
TRAITS: dict[str, Callable[[Wearer], str]] = {
    "skin": lambda w: _band(w.skin_tone, (0.25, 0.6), "light", "medium", "dark"),
    "iris": lambda w: _band(w.iris_tone, (0.7, 0.85), "blue to hazel", "brown", "dark brown"),
    "lids": _lids,
    "lashes": _lashes,
    "eye distance": lambda w: _band(
        2 * w.half_ipd_mm, (61.5, 64.5), "under 61.5 mm", "61.5 to 64.5 mm", "over 64.5 mm"
    ),
}


def groups(
    wearers: Sequence[Wearer], errors: Sequence[Array], unit: Unit = "deg"
) -> tuple[Group, ...]:
    """`errors` holds each wearer's frames. Within a trait, the worst served group is first."""
    means = np.array([frames.mean() for frames in errors], float)
    named = {trait: np.array(list(map(name_of, wearers))) for trait, name_of in TRAITS.items()}
    members = [
        (trait, str(name), names == name)
        for trait, names in named.items()
        for name in np.unique(names)
        if (names != name).any()
    ]
    found = []
    for trait, name, mask in members:
        inside, outside = means[mask], means[~mask]
        worse = min(len(inside), len(outside)) >= MIN_UNITS and ttest_ind(
            np.log(inside), np.log(outside), equal_var=False, alternative="greater"
        ).pvalue < FALSE_ALARMS / len(members)
        error = pooled(list(compress(errors, mask)), unit)
        ratio = float(inside.mean() / outside.mean())
        found.append(Group(trait, name, len(inside), error, ratio, bool(worse)))
    return tuple(sorted(found, key=lambda g: (list(TRAITS).index(g.trait), -g.ratio)))


def by_wearer(errors: Sequence[Array]) -> tuple[Array, Array]:
    """All frames' errors, and whose they are."""
    return np.concatenate(errors), np.repeat(np.arange(len(errors)), list(map(len, errors)))


def pooled(errors: Sequence[Array], unit: Unit) -> Error:
    return Error.of(*by_wearer(errors), unit)
