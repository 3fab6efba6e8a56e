"""Who takes part in a point of an experiment: a few of the people, or the groups of an attribute."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any, TypeAlias

import numpy as np

from simeye.arrays import Array, stream
from simeye.dataset.dataset import Dataset
from simeye.design.sweep import Grid

Member: TypeAlias = tuple[str, str]  # a subject, and the value of the attribute in their frames


@dataclass(frozen=True)
class People:
    members: frozenset[Member] | None = None  # everyone by default
    attribute: str | None = None
    tested: str | None = None  # the group whose frames are tested; the others only train

    def mask(self, data: Dataset) -> Array:
        if self.members is None:
            return np.ones(len(data), bool)
        subjects, values = data.subject.astype(str), _values(data, self.attribute)
        mask = np.zeros(len(data), bool)
        for value in {value for _, value in self.members}:
            mask |= (values == value) & np.isin(
                subjects, [s for s, v in self.members if v == value]
            )
        return mask

    def select(self, data: Dataset) -> Dataset:
        data = data if self.members is None else data.select(self.mask(data))
        if self.tested is None:
            return data
        return replace(data, train_only=_values(data, self.attribute) != self.tested)


# What describes the draw, and the people or else the reason why this data set has none to give.
Draw: TypeAlias = tuple[dict[str, Any], People | str]


def draws(grid: Grid, data: Dataset, seed: int) -> Iterator[Draw]:
    """A repeat that draws the same people as an earlier one is left out."""
    usable, known = data.select(data.usable), set()
    subjects = np.unique(usable.subject.astype(str))
    for repeat in range(grid.repeats or 1):
        order = stream(seed, "people", repeat).permutation(subjects).tolist()
        for params, people in _draws(grid, usable, order):
            if (key := (*params.items(), people)) not in known:
                known.add(key)
                yield params | ({"repeat": repeat + 1} if grid.repeats else {}), people


def _draws(grid: Grid, data: Dataset, order: list[str]) -> Iterator[Draw]:
    sizes = [({"subjects": n}, n) for n in grid.subjects]
    sizes += [({"training_subjects": n}, n + 1) for n in grid.training_subjects]
    for params, size in sizes:
        if size > len(order):
            yield params, f"needs {size} subjects, and there are {len(order)}"
        else:
            yield params, People(frozenset((subject, "") for subject in order[:size]))
    for attribute in grid.partitions:
        yield from _partition(attribute, data, order)
    if not sizes and not grid.partitions:
        yield {}, People()


def _partition(attribute: str, data: Dataset, order: list[str]) -> Iterator[Draw]:
    """Huang et al.'s three designs, where N is the number of people in the smallest group.

    `within` takes N people of the tested group, `all` takes N of every group, and `mixed` takes N
    in all, evenly from the groups. Someone who is in several groups, as with postures, gives
    `mixed` their frames of only one.
    """
    params = {"attribute": attribute}
    if attribute not in data.attributes:
        yield params, f"the data has no attribute '{attribute}'"
        return
    present = set(zip(data.subject.astype(str).tolist(), _values(data, attribute), strict=True))
    groups = {
        str(value): [(subject, str(value)) for subject in order if (subject, value) in present]
        for value in sorted({value for _, value in present} - {""})
    }
    size = min(map(len, groups.values()), default=0)
    if len(groups) < 2 or size < 2:
        yield params, f"'{attribute}' needs two or more groups, each of two or more subjects"
        return
    mixed: dict[str, Member] = {}
    for members in islice(cycle(groups.values()), size):
        member = next(member for member in members if member[0] not in mixed)
        mixed[member[0]] = member
    everyone = [member for members in groups.values() for member in members[:size]]
    for value, members in groups.items():
        designs = {"within": members[:size], "all": everyone, "mixed": list(mixed.values())}
        for design, chosen in designs.items():
            described = params | {"group": value, "training": design}
            if any(member[1] == value for member in chosen):
                yield described, People(frozenset(chosen), attribute, value)
            else:
                yield described, f"{size} subjects are too few to mix {len(groups)} groups"


def _values(data: Dataset, attribute: str | None) -> Array:
    return data.attributes[attribute].astype(str) if attribute else np.full(len(data), "")
