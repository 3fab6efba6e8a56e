"""Optuna suggestions that leave no parameter behind where there is nothing to choose."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from optuna import Trial


def whole(trial: Trial, name: str, low: int, high: int, *, log: bool = False) -> int:
    return low if low == high else trial.suggest_int(name, low, high, log=log)


def real(trial: Trial, name: str, low: float, high: float, *, log: bool = False) -> float:
    return low if low >= high else trial.suggest_float(name, low, high, log=log)


def one_of(trial: Trial, name: str, options: list[str] | list[bool]) -> int:
    return 0 if len(options) == 1 else options.index(trial.suggest_categorical(name, options))  # type: ignore[arg-type]
