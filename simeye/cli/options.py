"""The arguments and options that commands share, each with its help."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

LayoutFile = Annotated[
    str, Argument(metavar="LAYOUT", help="A layout file, or a shipped name such as one-below.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Capture = Annotated[
    Path | None, Option(help="A recording or an import to use in place of the simulator.")
]
Conditions = Annotated[
    str | None, Option(help="ideal, lab, mobile (the default), outdoor, or a file.")
]
Renderer = Annotated[str | None, Option(help="raytrace (the default) or pyrender.")]
Estimator = Annotated[
    str | None,
    Option(
        help="auto (the default), network, convolutional, kernel-ridge, invisibleeye, knn, "
        "pupil, pupil-7, screen, screen-N or tabletgaze."
    ),
]
Calibration = Annotated[
    str | None,
    Option(
        help="none, N-point or all-frames, on a population model; or from-scratch. 9-point by "
        "default, but from-scratch on a capture with no --model."
    ),
]
People = Annotated[int | None, Option(help="In a simulated population model; 300 by default.")]
ModelFile = Annotated[Path | None, Option(help="A population model that `simeye train` wrote.")]
Split = Annotated[str | None, Option(help="target, session, subject, time, given or random.")]
Subjects = Annotated[int | None, Option(help="Simulated wearers.")]
Frames = Annotated[int | None, Option(help="Frames per wearer, training and test together.")]
Resolution = Annotated[int | None, Option(help="Make every camera N x N.")]
Cropped = Annotated[bool, Option("--cropped", help="A front camera's images are already eyes.")]
Seed = Annotated[int, Option(help="Every random draw descends from it.")]
Workers = Annotated[int | None, Option(help="How many cores to use; all by default.")]
Scheduler = Annotated[str | None, Option(help="The address of a Dask scheduler to run on.")]
Population = Annotated[
    str | None, Option(help="Who is simulated: adults (the default), or a population file.")
]
Protocol = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE|FILE", help="A key of a study's [protocol], or a file. Repeat it."),
]
