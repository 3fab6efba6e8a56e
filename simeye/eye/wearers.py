"""Wearers, drawn from a Population by a seed."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from simeye.arrays import Array, singles, stream
from simeye.design.population import DEFAULT_POPULATION, Population, Tissues, Trait
from simeye.eye.anatomy import Eyeball, Face

ADULTS = Population.shipped(DEFAULT_POPULATION)
TISSUES = ("skin", "flesh", "sclera", "iris", "inner_iris", "hair", "lash")
INNER_IRIS_TONE = 0.2  # the ring around the pupil is this much darker than the rest
PATTERNS = 1000

# The order of a wearer's random draws. A new one goes last, so that nobody's other traits change.
_DRAWS = (
    *("epicanthic", "epicanthus", "hooded", "hooding", "skin"),
    *("radius_mm", "cornea_radius_mm", "limbus_diameter_mm", "apex_to_pupil_mm"),
    *("eye_distance_mm", "brow_height_mm", "brow_projection_mm", "socket_depth_mm", "cheek_mm"),
    *("hood_mm", "nose_root_mm", "nose_half_width_mm", "half_span_mm", "canthal_tilt_mm"),
    *("crease_mm", "iris", "darkest_iris", "kappa_outward_deg", "kappa_down_deg"),
    *("upper_mm", "lower_mm", "length_mm", "lift_deg", "density", "mascara", "hair"),
    *("pupil", "pattern", "past_apex_mm", "upper_mm_per_deg", "lower_mm_per_deg"),
)
_ONE_PER_HEAD = ("eye_distance_mm", "nose_root_mm", "nose_half_width_mm")


@dataclass(frozen=True)
class Lashes:
    length_mm: float
    lift_deg: float  # of the upper lashes at their roots, above the lid's outward normal
    density: float
    mascara: bool
    pattern: int  # seeds the strands


@dataclass(frozen=True)
class Eye:
    """One eye with its lids and its half of the face, in its own socket's frame."""

    face: Face
    eyeball: Eyeball
    kappa_deg: tuple[float, float]  # the optical axis lies this far outward and down from the gaze
    lids_mm: tuple[float, float]  # the upper and lower margin above the centre, looking ahead
    lids_mm_per_deg: tuple[float, float]  # their travel as the gaze rises
    lashes: Lashes


@dataclass(frozen=True)
class Wearer:
    name: str
    left: Eye
    right: Eye
    tissues: Tissues
    skin_tone: float  # each of these three runs from 0, lightest, to 1
    iris_tone: float
    hair_tone: float
    pupil_bias: float  # -1 to 1: where this person's pupil tends to lie in a condition's range
    pattern: int  # seeds the textures

    @property
    def half_ipd_mm(self) -> float:
        return self.left.face.half_ipd

    def eye(self, side: int) -> Eye:
        return self.left if side > 0 else self.right

    def with_eyes(self, **changes: Any) -> Self:
        """The same person with these fields of both eyes replaced."""
        left, right = replace(self.left, **changes), replace(self.right, **changes)
        return replace(self, left=left, right=right)

    @lru_cache(maxsize=256)  # noqa: B019
    def albedos(self, wavelengths_nm: tuple[float, ...]) -> Array:
        """(wavelength, tissue), in the order of TISSUES."""
        tissues, hair = self.tissues, _between(self.tissues.hair, self.hair_tone)
        inner_tone = min(self.iris_tone + INNER_IRIS_TONE, (1 + self.iris_tone) / 2)
        spectra = [
            _between(tissues.skin, self.skin_tone),
            _between(tissues.flesh, self.skin_tone**2),
            _between(tissues.sclera, self.skin_tone**2),
            _between(tissues.iris, self.iris_tone),
            _between(tissues.iris, inner_tone),
            hair,
            np.full_like(hair, tissues.mascara)
            if self.left.lashes.mascara
            else hair * tissues.lash_share_of_hair,
        ]
        columns = [np.interp(wavelengths_nm, tissues.wavelengths_nm, row) for row in spectra]
        return np.stack(columns, axis=-1).astype(np.float32)


def _between(table: tuple[tuple[float, ...], ...], tone: float) -> Array:
    """Pigment absorbs, so albedos are interpolated geometrically."""
    stops = np.linspace(0, 1, len(table))
    return np.exp([np.interp(tone, stops, column) for column in np.log(table).T])


def eyeball(radius: float, cornea_radius: float, limbus_radius: float, chamber: float) -> Eyeball:
    """The cornea meets the globe at the limbus; `chamber` runs from its apex to the iris."""
    offset = math.sqrt(radius**2 - limbus_radius**2) - math.sqrt(
        cornea_radius**2 - limbus_radius**2
    )
    iris_offset = offset + cornea_radius - chamber
    return Eyeball(*singles([radius, cornea_radius, offset, iris_offset, limbus_radius]))


@lru_cache(maxsize=1024)
def draw_wearer(seed: int, cohort: str, index: int, population: Population = ADULTS) -> Wearer:
    """Cohorts share nobody, and a wearer does not depend on how many others are drawn.

    Every population is given the same random numbers, so two can be compared wearer by wearer.
    """
    rng, traits = stream(seed, "wearer", cohort, index), _traits(population)
    draws = {key: rng.normal() if key in traits else rng.uniform() for key in _DRAWS}
    gaps = stream(seed, "asymmetry", cohort, index).normal(size=len(_DRAWS)) * population.asymmetry
    left_less_right = dict(zip(_DRAWS, gaps.tolist(), strict=True))
    left_less_right |= dict.fromkeys(_ONE_PER_HEAD, 0.0)
    return _wearer(f"{cohort}-{index + 1}", population, draws, left_less_right)


def nominal_wearer(population: Population = ADULTS) -> Wearer:
    """Every trait at its middle, the commoner kind of lids and lashes, and two equal eyes."""
    traits = _traits(population)
    draws = {key: 0.0 if key in traits else 0.5 for key in _DRAWS}
    return _wearer("nominal", population, draws, defaultdict(float))


def _traits(population: Population) -> dict[str, Trait]:
    tables = (population.eyeball, population.face, population.lids, population.lashes)
    return {key: item for table in tables for key, item in table if isinstance(item, Trait)}


def _wearer(
    name: str, population: Population, draws: dict[str, float], left_less_right: dict[str, float]
) -> Wearer:
    """`draws` holds a standard score for each trait, and 0 to 1 for everything else."""
    traits, lids, pigment = _traits(population), population.lids, population.pigment

    def over(bounds: tuple[float, float], share: float) -> float:
        return bounds[0] + (bounds[1] - bounds[0]) * share

    epicanthus = over(lids.strength, draws["epicanthus"]) * (
        draws["epicanthic"] < lids.epicanthic_share
    )
    hooding = over(lids.strength, draws["hooding"]) * (draws["hooded"] < lids.hooded_share)
    crease_share = (1 - lids.crease_lost_hooded * hooding) * (
        1 - lids.crease_lost_epicanthic * epicanthus
    )
    mascara = draws["mascara"] < population.lashes.mascara_share
    pattern = int(draws["pattern"] * PATTERNS)

    def eye(side: int) -> Eye:
        def trait(key: str) -> float:
            return traits[key].at(draws[key] + side * left_less_right[key] / 2, epicanthus, hooding)

        lashes = Lashes(trait("length_mm"), trait("lift_deg"), trait("density"), mascara, pattern)
        return _eye(trait, epicanthus, crease_share, lashes)

    skin_tone = over(pigment.skin, draws["skin"] ** pigment.skin_skew)
    iris_tone = min(
        over(pigment.iris, draws["iris"])
        + skin_tone * pigment.iris_with_skin
        + epicanthus * pigment.iris_with_epicanthus,
        over(pigment.darkest_iris, draws["darkest_iris"]),
    )
    return Wearer(
        name=name,
        left=eye(1),
        right=eye(-1),
        tissues=population.tissues,
        skin_tone=skin_tone,
        iris_tone=iris_tone,
        hair_tone=min(1.0, over(pigment.hair, draws["hair"]) + pigment.hair_with_iris * iris_tone),
        pupil_bias=2 * draws["pupil"] - 1,
        pattern=pattern,
    )


def _eye(
    trait: Callable[[str], float], epicanthus: float, crease_share: float, lashes: Lashes
) -> Eye:
    globe = eyeball(
        trait("radius_mm"),
        trait("cornea_radius_mm"),
        trait("limbus_diameter_mm") / 2,
        trait("apex_to_pupil_mm"),
    )
    face = Face(
        half_ipd=trait("eye_distance_mm") / 2,
        lid_radius=globe.cornea_offset + globe.cornea_radius + trait("past_apex_mm"),
        brow_height=trait("brow_height_mm"),
        brow_projection=trait("brow_projection_mm"),
        socket_depth=trait("socket_depth_mm"),
        cheek=trait("cheek_mm"),
        hood=trait("hood_mm"),
        nose_root=trait("nose_root_mm"),
        nose_half_width=trait("nose_half_width_mm"),
        corner_half_span=trait("half_span_mm"),
        canthal_tilt=trait("canthal_tilt_mm"),
        crease_height=trait("crease_mm") * crease_share,
        epicanthus=epicanthus,
    )
    return Eye(
        face=Face(*singles(face)),
        eyeball=globe,
        kappa_deg=(trait("kappa_outward_deg"), trait("kappa_down_deg")),
        lids_mm=(trait("upper_mm"), -trait("lower_mm")),
        lids_mm_per_deg=(trait("upper_mm_per_deg"), trait("lower_mm_per_deg")),
        lashes=lashes,
    )


NOMINAL = nominal_wearer()
