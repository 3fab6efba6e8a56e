"""The options that several public functions share, checked like the keys of a file."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Field, ValidatorFunctionWrapHandler, WrapValidator

from simeye import formats
from simeye.design.calibration import FROM_SCRATCH, USUAL_CALIBRATION, Calibration, named_by
from simeye.design.conditions import (
    Conditions,
    ConditionsReference,
    Protocol,
    RendererName,
    SplitName,
    Wearers,
)
from simeye.design.estimators import EstimatorName
from simeye.design.files import Record, read_toml
from simeye.design.layout import Layout
from simeye.design.population import Population, PopulationReference
from simeye.design.sensor import Side
from simeye.design.study import Study
from simeye.errors import InputError
from simeye.estimators.own import OwnEstimator
from simeye.evaluation.identity import code_identity
from simeye.eye.wearers import ADULTS
from simeye.sources.simulator import REPORTING, Simulator

SIMULATING = ("conditions", "population", "protocol", "people", "renderer", "subjects", "frames")
SEARCH_ONLY = ("wearers", "choosing_wearers", "screening_frames")
LayoutLike: TypeAlias = str | Path | Layout
EstimatorLike: TypeAlias = str | Callable[..., Any] | Any  # or a scikit-learn regressor
ProtocolLike: TypeAlias = str | Path | Protocol | dict[str, Any] | Sequence[str]
PopulationLike: TypeAlias = str | Path | Population | dict[str, Any]
ConditionsLike: TypeAlias = str | Path | Conditions | dict[str, Any]


def _own_or_named(value: Any, named: ValidatorFunctionWrapHandler) -> str:
    return named(value) if type(value) is str else OwnEstimator.of(value)


def _protocol(value: Any) -> Any:
    """From settings such as "frames=600", and from files, which may be studies."""
    if isinstance(value, Protocol | Mapping):
        return value
    table: dict[str, Any] = {}
    for item in value if isinstance(value, list | tuple) else [value]:
        if Path(item).is_file():
            keys = {
                key.lower(): own
                for key, own in formats.DESIGN.current(read_toml(Path(item)), item).items()
            }
            if not keys:
                raise ValueError(f"{item} is empty")
            is_study = keys.keys() & Study.model_fields.keys()
            table |= keys.get("protocol", {}) if is_study else keys
            continue
        key, equals, text = (part.strip() for part in str(item).partition("="))
        if not equals:
            raise ValueError(f"'{item}' is neither a file nor a setting such as wearings=[4,8]")
        if key.lower() in SEARCH_ONLY:
            raise ValueError(f"{key} is for a study's search. --subjects sets the wearers here")
        try:
            table[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            table[key] = text  # a word without its quotes
    return table


def refuse_simulating(given: Mapping[str, Any]) -> None:
    for name in (name for name in SIMULATING if given.get(name) is not None):
        raise InputError(f"--{name} sets up a simulation, and does not apply to --capture.")


def refuse_beside_model(**given: Any) -> None:
    for name in (name for name, value in given.items() if value is not None):
        raise InputError(f"--model has its own {name}, so give no other.")


class Options(Record):
    conditions: ConditionsReference = Field(default_factory=lambda: Conditions.shipped("mobile"))
    population: PopulationReference = Field(default_factory=lambda: ADULTS)
    renderer: RendererName = "raytrace"
    estimator: Annotated[EstimatorName, WrapValidator(_own_or_named)] = "auto"
    protocol: Annotated[Protocol, BeforeValidator(_protocol)] = Field(default_factory=Protocol)
    calibration: Calibration | None = None  # this and the next two replace the protocol's own
    people: int | None = None
    split: SplitName | None = None
    subjects: Wearers | None = None  # the protocol's reporting wearers by default
    frames: int | None = None
    resolution: Side | None = None
    seed: int = Field(default=0, ge=0, lt=2**63)
    workers: int | None = Field(default=None, ge=1, le=1024)

    @classmethod
    def of(cls, **given: Any) -> "Options":
        options = cls.parse({k: value for k, value in given.items() if value is not None}, "option")
        protocol = options.protocol.changed(
            calibration=options.calibration, people=options.people, split=options.split
        )
        return options.changed(protocol=protocol, split=protocol.split)

    def settled(self, on_capture: bool = False) -> Protocol:
        """With its calibration named. On a capture the default is from scratch."""
        if self.calibration == FROM_SCRATCH and named_by(self.estimator):
            raise InputError(f"{self.estimator} is a calibration itself. From scratch, use screen.")
        try:
            protocol = self.protocol.settled(self.estimator, on_capture)
            if not on_capture:
                protocol.require_simulable()
        except ValueError as error:
            raise InputError(f"option: {error}.") from None
        if self.people is not None and protocol.points is None:
            raise InputError("--people sizes a population model, and from-scratch has none.")
        return protocol

    def with_model(self) -> str:
        """The calibration of a saved model on a capture."""
        if self.calibration == FROM_SCRATCH:
            raise InputError(
                "from-scratch uses no saved model. Leave out --model or --calibration."
            )
        return self.calibration or USUAL_CALIBRATION

    def identity(self) -> object:
        """Of all that decides a result."""
        settings = self.model_dump(mode="json", exclude={"workers", "estimator"})
        return settings, code_identity(self.estimator)

    def layout(self, layout: LayoutLike) -> Layout:
        return Layout.load(layout).with_cameras(resolution_px=self.resolution)

    def simulator(self) -> Simulator:
        """On a study's reporting wearers, so that the same seed gives the front's own figure."""
        return self.simulator_of(self.settled().changed(frames=self.frames))

    def simulator_of(self, protocol: Protocol) -> Simulator:
        return Simulator(
            self.conditions,
            protocol,
            REPORTING,
            self.subjects or protocol.reporting_wearers,
            self.seed,
            self.renderer,
            population=self.population,
        )
