"""What a search takes from Python and never from a file: users' own code."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simeye.design.layout import Layout
from simeye.errors import InputError
from simeye.mounts.base import Problem

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

OWN_COST, OWN_CONSTRAINT = "own", "own constraint"


@dataclass(frozen=True)
class OwnCode:
    """All of it runs in the driver, and none on a worker."""

    sampler: "BaseSampler | None" = None
    cost: Callable[[Layout], float] | None = None
    constraint: Callable[[Layout], bool | float] | None = None

    def cost_of(self, layout: Layout) -> float | None:
        if self.cost is None:
            return None
        value = float(self.cost(layout))
        if not 0 < value < math.inf:  # costs are traded on a logarithmic scale
            raise InputError(
                f"cost gave {value:g} for {layout.name}. It must be above 0, and finite."
            )
        return value

    def problems(self, layout: Layout) -> list[Problem]:
        answer = True if self.constraint is None else self.constraint(layout)
        if answer is None or math.isnan(answer):
            raise InputError(
                f"constraint gave {answer} for {layout.name}. Return True to allow a layout, or a "
                "number that is at most 0 where it is allowed."
            )
        excess = float(not answer if isinstance(answer, bool | np.bool_) else answer)
        return [Problem(OWN_CONSTRAINT, "your own constraint rules it out", excess)] * (excess > 0)


NO_CODE = OwnCode()
