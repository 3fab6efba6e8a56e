"""`simeye draw`."""

from pathlib import Path

from simeye import storage
from simeye.api.options import LayoutLike, Options, PopulationLike
from simeye.dashboard.pictures import encoded
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.errors import InputError
from simeye.eye.wearers import draw_wearer, nominal_wearer
from simeye.mounts import mount_of
from simeye.render.portrait import portrait, wearer_glb
from simeye.sources.simulator import REPORTING


def draw(
    layout: LayoutLike,
    out: str | Path,
    *,
    wearer: int | None = None,
    population: PopulationLike | None = None,
    seed: int = 0,
) -> Path:
    """A `.png` of the layout and its wearer, drawn by pyrender, or a `.glb` of that wearer.

    `wearer` counts from 1 among those that `evaluate` uses; the default is the nominal one.
    """
    if wearer is not None and wearer < 1:
        raise InputError(f"--wearer counts from 1, not {wearer}. Leave it out for the nominal one.")
    out, options = Path(out), Options.of(subjects=wearer, population=population, seed=seed)
    if out.suffix.lower() not in (".png", ".glb"):
        raise InputError(f"{out}: name a .png for a picture, or a .glb for the wearer's meshes.")
    storage.require_unused(out)
    rig = assemble(Layout.load(layout))
    person = nominal_wearer(options.population)
    if wearer is not None:
        person = draw_wearer(options.seed, REPORTING, wearer - 1, options.population)
    if out.suffix.lower() == ".glb":
        storage.create(out, wearer_glb(person))
    else:
        stage = mount_of(rig.layout).staging()
        picture = portrait(rig, stage.solids, person, stage.head_from_mount, stage.viewpoints)
        storage.create(out, encoded(picture))
    return out
