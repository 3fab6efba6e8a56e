"""The interface of a mount: how it is worn or held, labelled, built, searched and drawn."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset, Unit
from simeye.design.conditions import Conditions, Protocol
from simeye.design.irradiance import CorneaRange
from simeye.design.layout import Layout
from simeye.design.rig import PlacedCamera, Rig
from simeye.eye.states import Schedule, States
from simeye.mounts.drawing import Board, Staging
from simeye.render.camera import Setting, SimulatedCamera

if TYPE_CHECKING:
    import numpy as np
    from optuna import Trial

    from simeye.design.study import Study


@dataclass(frozen=True)
class Problem:
    kind: str  # one of buildability.KINDS, or a budget
    message: str
    excess: float  # how far past the limit, as a share of it; not a problem unless above 0


@dataclass(frozen=True)
class Unsteadiness:
    """The way in which a mount moves against the eyes, as `stress` varies and describes it."""

    title: str
    axis: str
    explanation: str
    unit: str
    amounts: tuple[float, ...]


class Mount(ABC):
    """Mounts are frozen and hashable, so that what is derived from one can be cached."""

    name: ClassVar[str]
    unit: ClassVar[Unit]  # of its labels
    estimator: ClassVar[str]  # what `auto` means for a capture of it
    seated_conditions: ClassVar[str]  # that a capture of fixed targets was likely made under
    cornea_ranges: ClassVar[tuple[CorneaRange, ...]]
    unsteadiness: ClassVar[Unsteadiness]
    stream_name: ClassVar[str]  # of the random draws of `schedule` and `held`
    views_per_camera: ClassVar[float] = 1  # in views of a few pixels, to forecast a search

    # How it is used

    @abstractmethod
    def schedule(
        self, conditions: Conditions, protocol: Protocol, rng: "np.random.Generator"
    ) -> Schedule:
        """What one person looks at, and when."""

    @abstractmethod
    def aimed(self, places: Array, conditions: Conditions) -> Array:
        """Targets (n, 3) to calibrate on, at places from -0.5 to 0.5 across the gaze range."""

    def held(self, schedule: Schedule, rng: "np.random.Generator") -> Array | None:
        """head_from_mount (n, 4, 4), or None for a mount that rests on the nose and slips."""
        return None

    @abstractmethod
    def unsteady(
        self, amount: float, layout: Layout, conditions: Conditions
    ) -> tuple[Layout, Conditions]:
        """The same, moving by one of the amounts of its `unsteadiness`."""

    # What a label is

    @abstractmethod
    def labels(self, rig: Rig, targets_mm: Array) -> Array: ...

    @abstractmethod
    def targets_mm(self, rig: Rig, labels: Array, conditions: Conditions) -> Array: ...

    @abstractmethod
    def require_labels(self, data: Dataset) -> None:
        """Refuses a capture whose labels cannot be this mount's."""

    # What an estimator is given

    @abstractmethod
    def channels(
        self, rig: Rig, camera: PlacedCamera, setting: Setting, rough: bool = False
    ) -> list[SimulatedCamera]:
        """One for each image that comes from this camera. `rough` allows screening's shortcuts."""

    def stacks(self, layout: Layout) -> tuple[tuple[str, ...], ...]:
        """The images' names, with those of both eyes together."""
        return layout.stacks

    def completed(
        self, data: Dataset, rig: Rig, people: Sequence[States], as_captured: bool
    ) -> Dataset:
        """A simulated data set with whatever else this mount knows of each frame."""
        return data

    def viewpoint_deg(self, camera: PlacedCamera) -> Array | None:
        """Azimuth toward the temple, and elevation, from the eye; None where the eye moves about."""
        return None

    # Whether it can be built

    def refuse_nonsense(self, rig: Rig) -> None:  # noqa: B027
        """Raises InputError for what makes no sense to simulate."""

    @abstractmethod
    def problems(self, rig: Rig) -> Iterator[Problem]: ...

    def notes(self, rig: Rig) -> Iterator[str]:
        """What a builder should know, short of a reason not to build."""
        yield from ()

    # Where parts may sit

    @abstractmethod
    def sites(self, zones: Sequence[str] = ()) -> Array:
        """(n, 3): points that cover its surface on the +x side, wherever a part may be put."""

    def own_space(self, study: "Study") -> "Callable[[Trial], Layout] | None":
        """From a trial's suggestions to a layout; None to search around the eye, on `sites`."""
        return None

    # How it is drawn

    @abstractmethod
    def staging(self) -> Staging: ...

    @abstractmethod
    def board(self) -> Board: ...
