"""The protocol behind an error, as data and in words."""

from dataclasses import dataclass

from simeye.dataset import splits
from simeye.design.calibration import ALL_FRAMES, FROM_SCRATCH, NO_CALIBRATION


@dataclass(frozen=True)
class Evidence:
    """Training counts are the mean for one model or, on a population model, one calibration."""

    split: str
    shares_targets: bool
    estimator: str
    models: dict[str, int]  # how many of each kind were trained
    subjects: int
    train_frames: int
    train_sessions: int
    test_frames: int
    interval_over: str  # what the independent units are
    units: int
    left_out: dict[str, int]
    calibration: str = FROM_SCRATCH
    people: int | None = None  # that the population model was trained on
    population: str | None = None  # who they were, and what that stands for

    def __str__(self) -> str:
        left_out = ", ".join(f"{count:,} ({why})" for why, count in self.left_out.items())
        return (
            f"{self._from_scratch() if self.people is None else self._on_a_population()} "
            f"{self.test_frames:,} test frames of {_some(self.subjects, 'subject')}; "
            f"the mean and interval are over {_some(self.units, self.interval_over)}."
            + (f" Frames left out: {left_out}." if left_out else "")
        )

    def _from_scratch(self) -> str:
        shared = "; training saw the same targets" if self.shares_targets else ""
        models = ", ".join(f"{count} {name}" for name, count in self.models.items())
        return (
            f"Calibration from scratch. Split by {self.split}: {splits.DESCRIPTIONS[self.split]}"
            f"{shared}. Each model trained on {self.train_frames:,} frames from "
            f"{_some(self.train_sessions, 'session')} (models: {models})."
        )

    def _on_a_population(self) -> str:
        model = f"model ({', '.join(self.models)}) of {self.people:,} {self.population}."
        if self.calibration == NO_CALIBRATION:
            return f"No calibration in this test. It is of a {model}"
        if self.calibration == ALL_FRAMES:
            return (
                f"Calibration on {self.train_frames:,} frames, split by {self.split}: "
                f"{splits.DESCRIPTIONS[self.split]}. It adapts a {model}"
            )
        tested = "other wearings" if self.split == "session" else "other targets of that wearing"
        return f"{self.calibration} calibration, tested on {tested}. It corrects a {model}"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
