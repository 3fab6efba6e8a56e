"""The people whom a tracker is for: their traits, how these vary, and their tissues' albedos.

studies/populations/adults.toml explains each key.
"""

from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Self, TypeAlias

from pydantic import AfterValidator, Field, PlainSerializer, ValidationInfo, model_validator

from simeye.design.files import (
    Document,
    NonNegative,
    Pair,
    Positive,
    Range,
    Record,
    Several,
    Share,
    folder_of,
    named,
)

DEFAULT_POPULATION = "adults"
CUT_SD = 2.3  # nobody is drawn further than this from a trait's mean
Spectrum: TypeAlias = tuple[Annotated[float, Field(gt=0, le=1)], ...]
Pigmented: TypeAlias = Annotated[tuple[Spectrum, ...], Field(min_length=1)]  # lightest first


class Trait(Record):
    """Normally distributed. A bare number is a trait that everybody shares."""

    mean: float
    sd: NonNegative = 0
    epicanthic: float = 0  # added for the fullest epicanthic fold
    hooded: float = 0  # added for the most hooded lid

    @model_validator(mode="before")
    @classmethod
    def _fixed(cls, value: Any) -> Any:
        if isinstance(value, str):
            with suppress(ValueError):  # a number in quotes, as every other key takes it
                value = float(value)
        if isinstance(value, bool | str | list):
            raise ValueError("write a number, or a table such as { mean = 5, sd = 1 }")
        return {"mean": value} if isinstance(value, int | float) else value

    def at(self, score: float, epicanthus: float, hooding: float) -> float:
        """The value `score` standard deviations from the mean, for lids of this kind."""
        usual = self.mean + self.sd * min(max(score, -CUT_SD), CUT_SD)
        return usual + self.hooded * hooding + self.epicanthic * epicanthus

    @property
    def least(self) -> float:
        return self.at(-CUT_SD, self.epicanthic < 0, self.hooded < 0)

    @property
    def most(self) -> float:
        return self.at(CUT_SD, self.epicanthic > 0, self.hooded > 0)


def _within(low: float, high: float) -> AfterValidator:
    def check(trait: Trait) -> Trait:
        if trait.least < low or trait.most > high:
            raise ValueError(
                f"wearers would run from {trait.least:.3g} to {trait.most:.3g} ({CUT_SD} sd each "
                f"way), and the model holds from {low:g} to {high:g}. Change mean or sd"
            )
        return trait

    return AfterValidator(check)


class EyeballTraits(Record):
    radius_mm: Annotated[Trait, _within(9.5, 14)]
    cornea_radius_mm: Annotated[Trait, _within(6, 10)]
    limbus_diameter_mm: Annotated[Trait, _within(9.2, 15)]  # wider than the widest pupil
    apex_to_pupil_mm: Annotated[Trait, _within(2, 5.5)]
    kappa_outward_deg: Annotated[Trait, _within(-15, 15)]
    kappa_down_deg: Annotated[Trait, _within(-15, 15)]

    @model_validator(mode="after")
    def _cornea_fits(self) -> Self:
        limbus, cornea = self.limbus_diameter_mm.most, self.cornea_radius_mm
        if limbus >= 2 * cornea.least:
            raise ValueError(
                f"a cornea of radius {cornea.least:.3g} mm cannot span a limbus of {limbus:.3g} mm. "
                "Raise cornea_radius_mm, or lower limbus_diameter_mm or their sd"
            )
        if cornea.most >= self.radius_mm.least:
            raise ValueError(
                f"a cornea of radius {cornea.most:.3g} mm does not stand out of an eyeball of "
                f"{self.radius_mm.least:.3g} mm. Lower cornea_radius_mm, or raise radius_mm"
            )
        return self


class FaceTraits(Record):
    eye_distance_mm: Annotated[Trait, _within(40, 85)]
    brow_height_mm: Annotated[Trait, _within(10, 30)]
    brow_projection_mm: Annotated[Trait, _within(-3, 14)]
    socket_depth_mm: Annotated[Trait, _within(2, 15)]
    cheek_mm: Annotated[Trait, _within(-4, 10)]
    nose_root_mm: Annotated[Trait, _within(10, 34)]
    nose_half_width_mm: Annotated[Trait, _within(2, 12)]


class LidTraits(Record):
    epicanthic_share: Share
    hooded_share: Share
    strength: Range[Share]
    upper_mm: Annotated[Trait, _within(0, 9)]
    lower_mm: Annotated[Trait, _within(1, 9)]
    upper_mm_per_deg: Annotated[Trait, _within(0, 0.25)]
    lower_mm_per_deg: Annotated[Trait, _within(0, 0.25)]
    past_apex_mm: Annotated[Trait, _within(0.1, 2.5)]
    hood_mm: Annotated[Trait, _within(-2, 9)]
    half_span_mm: Annotated[Trait, _within(9, 14)]
    canthal_tilt_mm: Annotated[Trait, _within(-3, 4)]
    crease_mm: Annotated[Trait, _within(0, 9)]
    crease_lost_epicanthic: Share
    crease_lost_hooded: Share


class LashTraits(Record):
    length_mm: Annotated[Trait, _within(1, 20)]
    lift_deg: Annotated[Trait, _within(-80, 60)]
    density: Annotated[Trait, _within(0.4, 3)]
    mascara_share: Share


class Pigment(Record):
    """Tones run from 0, a tissue's first row of albedos, to 1, its last."""

    skin: Range[Share]
    skin_skew: Positive
    iris: Range[Share]
    iris_with_skin: NonNegative
    iris_with_epicanthus: NonNegative
    darkest_iris: Range[Share]
    hair: Range[Share]
    hair_with_iris: NonNegative


class Tissues(Record):
    wavelengths_nm: Annotated[tuple[Positive, ...], Field(min_length=1)]
    skin: Pigmented
    flesh: Pigmented
    sclera: Pigmented
    iris: Pigmented
    hair: Pigmented
    lash_share_of_hair: Spectrum
    mascara: Share
    dark_pupil: Pair[Share]  # in visible light, and in infrared
    bright_pupil: NonNegative
    bright_pupil_mrad: Positive
    background: Share
    wrap: Share
    bounce: Share
    sheen: Share
    sheen_spread: Annotated[float, Field(ge=0.001, le=1)]
    brow_cover: Share

    @model_validator(mode="after")
    def _one_albedo_a_wavelength(self) -> Self:
        if any(a >= b for a, b in pairwise(self.wavelengths_nm)):
            raise ValueError("wavelengths_nm must rise from each to the next")
        tables = {key: getattr(self, key) for key in ("skin", "flesh", "sclera", "iris", "hair")}
        for key, rows in (tables | {"lash_share_of_hair": [self.lash_share_of_hair]}).items():
            if any(len(row) != len(self.wavelengths_nm) for row in rows):
                count = len(self.wavelengths_nm)
                raise ValueError(f"{key} needs {count} numbers in a row, one per wavelength")
        return self


class Population(Document):
    """A table of overrides starts from `base`, which is `adults` unless named.

    Nested tables are merged key by key, and `sources` and `assumed` add to those of the base.
    A file may instead hold it under `population`, as a study does.
    """

    catalogue: ClassVar[str] = "studies/populations"

    sources: Several[str]
    assumed: Several[str]
    asymmetry: Annotated[float, Field(ge=0, le=2)]  # sd of left less right, in each trait's own sd
    eyeball: EyeballTraits
    face: FaceTraits
    lids: LidTraits
    lashes: LashTraits
    pigment: Pigment
    tissues: Tissues

    @classmethod
    def _expand(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if table.keys() & {"base", *cls.model_fields} == {"name"}:
            held = table.get("population")
            if isinstance(held, Mapping):
                table = {"name": table["name"]} | {key.lower(): own for key, own in held.items()}
            elif isinstance(held, str):
                table = {"name": table["name"], "base": held}
            elif len(table) == 1:
                raise ValueError("it is empty. `simeye new population FILE` writes a starter")
        base = table.pop("base", None)
        if base is None and table.keys() >= cls.model_fields.keys():
            return table
        start = cls.load(str(base or DEFAULT_POPULATION), folder_of(info))
        for key in ("sources", "assumed"):
            own = table.get(key, [])
            table[key] = [*getattr(start, key), *(own if isinstance(own, list | tuple) else [own])]
        return _merged(start.table() | {"name": f"{start.name}, changed"}, table)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, Mapping)):
        return changes
    return base | {k.lower(): _merged(base.get(k.lower()), item) for k, item in changes.items()}


PopulationReference: TypeAlias = Annotated[
    Population, named(Population), PlainSerializer(Population.reference)
]
