"""`simeye draw`."""

from pathlib import Path

from simeye import storage
from simeye.api.options import LayoutLike, Options
from simeye.dashboard.pictures import encoded
from simeye.design.layout import Layout
from simeye.design.rig import assemble
from simeye.errors import InputError
from simeye.eye.wearers import NOMINAL, draw_wearer
from simeye.render.portrait import portrait, wearer_glb
from simeye.sources.simulator import REPORTING


def draw(layout: LayoutLike, out: str | Path, *, wearer: int | None = None, seed: int = 0) -> Path:
    """A `.png` of the glasses on a face, drawn by pyrender, or a `.glb` of that wearer.

    `wearer` counts from 1 among those that `evaluate` uses; the default is the nominal one.
    """
    out, options = Path(out), Options.of(subjects=wearer, seed=seed)
    if out.suffix.lower() not in (".png", ".glb"):
        raise InputError(f"{out}: name a .png for a picture, or a .glb for the wearer's meshes.")
    storage.require_unused(out)
    rig = assemble(Layout.load(layout))
    if rig.layout.tablet:
        raise InputError(f"{rig.layout.name}: is a tablet, and only glasses are drawn on a face.")
    person = NOMINAL if wearer is None else draw_wearer(options.seed, REPORTING, wearer - 1)
    storage.create(
        out, wearer_glb(person) if out.suffix.lower() == ".glb" else encoded(portrait(rig, person))
    )
    return out
