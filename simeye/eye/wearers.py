"""A seeded population of wearers. docs/model.md lists each figure's source, or says it is assumed."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simeye.arrays import Array, singles, stream
from simeye.design.geometry import CORNEAL_APEX_MM, NOMINAL_HALF_IPD_MM
from simeye.eye.anatomy import Eyeball, Face

# Albedos at these wavelengths, for the lightest and the darkest of each tissue.
_WAVELENGTHS_NM = (460, 540, 610, 850, 940)
_SKIN = ((0.29, 0.39, 0.62, 0.62, 0.52), (0.018, 0.034, 0.078, 0.38, 0.38))
_FLESH = ((0.20, 0.22, 0.54, 0.54, 0.45), (0.035, 0.04, 0.13, 0.38, 0.36))
_SCLERA = ((0.60, 0.64, 0.68, 0.50, 0.40), (0.42, 0.49, 0.56, 0.46, 0.38))
_HAIR = ((0.05, 0.09, 0.15, 0.46, 0.46), (0.006, 0.007, 0.009, 0.2, 0.25))
# From blue through green and hazel to dark brown. Colour hardly matters in the near infrared.
_IRIS = (
    (0.25, 0.18, 0.11, 0.14, 0.12),
    (0.10, 0.13, 0.11, 0.15, 0.13),
    (0.018, 0.055, 0.115, 0.17, 0.15),
    (0.006, 0.016, 0.048, 0.19, 0.17),
    (0.004, 0.007, 0.016, 0.17, 0.16),
)
MASCARA_ALBEDO = 0.012
TISSUES = ("skin", "flesh", "sclera", "iris", "inner_iris", "hair", "lash")


@dataclass(frozen=True)
class Lashes:
    length_mm: float
    lift_deg: float  # of the upper lashes at their roots, above the lid's outward normal
    density: float
    mascara: bool


@dataclass(frozen=True)
class Wearer:
    name: str
    face: Face
    eyeball: Eyeball
    kappa_deg: tuple[float, float]  # the optical axis lies this far outward and down from the gaze
    upper_lid_mm: float  # above and below the eye's centre, looking ahead
    lower_lid_mm: float
    lashes: Lashes
    skin_tone: float  # each of these three runs from 0, lightest, to 1
    iris_tone: float
    hair_tone: float
    pupil_bias: float  # -1 to 1: where this person's pupil tends to lie in a condition's range
    pattern: int  # seeds the textures and the lashes

    @lru_cache(maxsize=256)  # noqa: B019
    def albedos(self, wavelengths_nm: tuple[float, ...]) -> Array:
        """(wavelength, tissue), in the order of TISSUES."""
        hair = _between(_HAIR, self.hair_tone)
        spectra = [
            _between(_SKIN, self.skin_tone),
            _between(_FLESH, self.skin_tone**2),
            _between(_SCLERA, self.skin_tone**2),
            _between(_IRIS, self.iris_tone),
            _between(_IRIS, min(self.iris_tone + 0.2, 0.5 + self.iris_tone / 2)),
            hair,
            np.full_like(hair, MASCARA_ALBEDO)
            if self.lashes.mascara
            else hair * [0.3, 0.3, 0.3, 1, 1],
        ]
        columns = [np.interp(wavelengths_nm, _WAVELENGTHS_NM, spectrum) for spectrum in spectra]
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


def _wearer(name: str, rng: np.random.Generator | None) -> Wearer:
    """Without a generator, every trait is at its middle."""

    def normal(mean: float, deviation: float) -> float:
        return mean + deviation * (float(np.clip(rng.normal(), -2.3, 2.3)) if rng else 0.0)

    def uniform() -> float:
        return float(rng.uniform()) if rng else 0.5

    def trait(share: float) -> float:
        """Absent in most people, and of any strength from a half in the rest."""
        present, strength = uniform() < share, 0.5 + uniform() / 2
        return strength * present

    epicanthus, hooding, skin_tone = trait(0.25), trait(0.25), uniform() ** 1.3
    globe = eyeball(normal(12.0, 0.35), normal(7.77, 0.25), normal(5.86, 0.21), normal(3.7, 0.26))
    apex = globe.cornea_offset + globe.cornea_radius
    face = Face(
        half_ipd=normal(NOMINAL_HALF_IPD_MM, 1.8),
        lid_radius=apex + 0.6 + 0.3 * epicanthus,
        brow_height=normal(19.0, 1.5),
        brow_projection=normal(5.8, 1.3) - 2.2 * epicanthus,
        socket_depth=normal(8.6, 0.9) - 2.6 * epicanthus,
        cheek=normal(2.4, 1.0) + epicanthus,
        hood=normal(1.2, 0.5) + 2.4 * hooding + 1.2 * epicanthus,
        nose_root=CORNEAL_APEX_MM + normal(10.5, 1.6) - 3.5 * epicanthus,
        nose_half_width=normal(5.8, 0.6),
        corner_half_span=normal(12.5, 0.35),
        canthal_tilt=normal(0.7, 0.35) + 0.5 * epicanthus,
        crease_height=normal(3.6, 0.6) * (1 - 0.5 * hooding) * (1 - 0.6 * epicanthus),
        epicanthus=epicanthus,
    )
    # Light irises and hair go with light skin, and are a minority even there.
    iris_tone = min(uniform() * 0.95 + skin_tone * 0.9 + epicanthus * 0.6, 0.7 + 0.3 * uniform())
    return Wearer(
        name=name,
        face=Face(*singles(face)),
        eyeball=globe,
        kappa_deg=(normal(5.0, 1.3), normal(2.0, 1.0)),
        upper_lid_mm=normal(4.35, 0.75) - 0.6 * hooding - 0.6 * epicanthus,
        lower_lid_mm=normal(5.65, 0.6) - 0.4 * epicanthus,
        lashes=Lashes(
            length_mm=normal(7.6, 1.0) - 1.0 * epicanthus,
            lift_deg=normal(-30, 8) - 12 * epicanthus,
            density=normal(1.0, 0.18),
            mascara=uniform() < 0.2,
        ),
        skin_tone=skin_tone,
        iris_tone=iris_tone,
        hair_tone=min(1.0, 0.6 * uniform() + 0.7 * iris_tone),
        pupil_bias=2 * uniform() - 1,
        pattern=int(uniform() * 1000),
    )


NOMINAL = _wearer("nominal", None)


@lru_cache(maxsize=1024)
def draw_wearer(seed: int, cohort: str, index: int) -> Wearer:
    """Cohorts share nobody, and a wearer does not depend on how many others are drawn."""
    return _wearer(f"{cohort}-{index + 1}", stream(seed, "wearer", cohort, index))
