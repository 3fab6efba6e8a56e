"""Each public result as text. A function here has the name of the class that it describes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from simeye.text.columns import SIMULATED, Rows, aligned, power, tabulated

if TYPE_CHECKING:
    from simeye.api.characterize import Characterization
    from simeye.api.evaluate import Evaluation
    from simeye.api.export import Export
    from simeye.api.inspect import Inspection
    from simeye.api.predict import Prediction
    from simeye.api.record import Recorded
    from simeye.api.render import Rendering
    from simeye.api.train import Training
    from simeye.api.validate import Ranking
    from simeye.evaluation.comparison import Comparison
    from simeye.evaluation.stress import Stress
    from simeye.hardware.validation.outcome import Validation


def text(result: Any, out: Path | None) -> str:
    kind = type(result).__name__.lower()
    if kind == "summary":  # it alone names files within its folder, and loads more libraries
        from simeye.text.study import described

        body = described(result, out or Path())
    else:
        body = globals()[kind](result)
    if found := getattr(result, "warnings", ()):
        body = f"{aligned([('Warning', warning) for warning in found])}\n\n{body}"
    if out is None:
        return body
    return (
        f"{body}\nFolder: {out}" if kind == "export" else f"{body}\nReport: {out / 'report.html'}"
    )


def evaluation(result: Evaluation) -> str:
    error = result.error
    rows: Rows = [
        ("Layout", f"{result.layout} on {result.source}"),
        ("Error", f"{error}; median {error.median:.2f}, 95th percentile {error.p95:.2f}"),
        ("Chance", result.chance),
        ("Protocol", result.protocol),
        ("Cameras", f"{result.cameras}, with {result.pixels} pixels in all"),
    ]
    if result.buildable is not None:
        items = ", ".join(f"{item.part} {power(item.mw)}" for item in result.power)
        rows += [
            ("Data rate", f"{result.data_rate_kbit_s:,.0f} kbit/s from the sensors"),
            ("Power", f"{power(result.power_mw)} ({items})"),
            ("Buildable", "yes" if result.buildable else "no"),
        ]
    return aligned(rows, result.notes + (SIMULATED,) * (result.buildable is not None))


def validation(result: Validation) -> str:
    expected = result.predicted_range
    span = "; 95% of such captures within {:.2f} to {:.2f}".format(*expected) if expected else ""
    rows: Rows = [
        ("Layout", f"{result.layout} on {result.capture}"),
        ("Measured", result.measured),
        ("Predicted", f"{result.predicted} under {result.conditions}{span}"),
        ("Verdict", result.verdict),
        ("Protocol", result.protocol),
    ]
    if found := result.diagnosis:
        rows += [("Fault", fault.message) for fault in found.faults] or [("Faults", "none found")]
        if found.slippage_mm:
            rows.append(
                (
                    "Slippage",
                    "{}, {} and {} mm between sessions, in x, y and z".format(*found.slippage_mm),
                )
            )
        rows += [("Note", note) for note in found.notes]
    return aligned(rows, result.notes)


def ranking(result: Ranking) -> str:
    rows: Rows = [
        (
            f"{place}.",
            f"{v.layout} on {v.capture}: measured {v.measured}; predicted "
            f"{v.predicted.mean:.2f} (rank {rank}); {v.verdict}",
        )
        for place, (v, rank) in enumerate(
            zip(result.validations, result.predicted_ranks, strict=True), 1
        )
    ]
    agreement = "" if result.spearman is None else f"\nRank correlation: {result.spearman:.2f}"
    return aligned(rows) + agreement


def rendering(result: Rendering) -> str:
    rows: Rows = [("Wrote", f"{result.frames:,} frames as {result.format} in {result.folder}")]
    for name, shares in result.pupil.items():
        hidden = ", ".join(
            f"{why} {share:.1%}" for why, share in shares.items() if share and why != "seen"
        )
        rows.append(
            (
                name,
                f"pupil seen in {shares['seen']:.1%} of frames"
                + (f"; otherwise: {hidden}" if hidden else ""),
            )
        )
    return aligned([*(("Problem", problem) for problem in result.problems), *rows])


def inspection(result: Inspection) -> str:
    left_out = "".join(f"; {count:,} left out ({why})" for why, count in result.left_out.items())
    rows: Rows = [
        ("Format", result.format),
        (
            "Cameras",
            ", ".join(f"{name} ({w}x{h})" for name, (w, h) in result.resolution_px.items())
            or "none",
        ),
        (
            "Frames",
            f"{result.frames:,}, {result.labelled_frames:,} labelled in {result.unit}{left_out}",
        ),
        ("Labels", result.label_source),
        ("Subjects", result.subjects),
        ("Sessions", result.sessions),
        ("Targets", result.targets or "none repeat"),
        ("Default split", result.default_split or "none: no frame is usable"),
    ]
    for name in ("gaze_yaw_deg", "gaze_pitch_deg", "camera_azimuth_deg", "camera_elevation_deg"):
        if span := getattr(result, name):
            rows.append(
                (
                    name.removesuffix("_deg").replace("_", " ").capitalize(),
                    "{:.1f} to {:.1f} deg".format(*span),
                )
            )
    return aligned(rows + [("Problem", problem) for problem in result.problems])


def stress(result: Stress) -> str:
    limit = f"within {result.max_error:g} {result.error.unit}"
    table = [["", "case", "calibrated", "error", "change (95% interval)", limit, ""]]
    table += [
        [f.topic, f.name, "that way" if f.recalibrated else "before", f"{f.error.mean:.2f}",
         str(f.change), str(f.within_limit), result.flags(f)]
        for f in result.findings
    ]  # fmt: skip
    rows: Rows = [
        ("Layout", f"{result.layout} on simulation ({result.conditions})"),
        ("Designed", f"{result.error}; {result.within_limit} of wearers {limit}"),
        ("Protocol", result.protocol),
        ("Wearers", result.served_worst),
    ]
    return f"{tabulated(table)}\n\n{aligned(rows, (*result.notes, SIMULATED))}"


def comparison(result: Comparison) -> str:
    table = [["layout", "cameras", "pixels", "error", ""]]
    table += [
        [e.layout, str(e.cameras), str(e.pixels), str(e.error), e.flags] for e in result.layouts
    ]
    rows: Rows = [
        ("Paired", f"{p.layout} less {p.against}: {p.difference}; {result.verdict(p)}")
        for p in result.pairs
    ]
    rows += [("Source", result.source), ("Protocol", result.layouts[0].protocol)]
    notes = result.notes + (SIMULATED,) * (result.layouts[0].data_rate_kbit_s is not None)
    return f"{tabulated(table)}\n\n{aligned(rows, notes)}"


def export(result: Export) -> str:
    rows: Rows = [
        *(("Problem", problem) for problem in result.problems),
        ("Wrote", ", ".join(result.files)),
        ("Coordinates", f"{result.coordinates}, in {result.unit}"),
    ]
    return aligned(rows, result.notes)


def recorded(result: Recorded) -> str:
    rows: Rows = [
        ("Wrote", f"{result.frames:,} frames and {result.targets} targets in {result.folder}"),
        ("Checks", f"{result.failed_checks} failed; {result.discarded_targets} targets discarded"),
    ]
    return aligned(rows, result.notes)


def characterization(result: Characterization) -> str:
    rows: Rows = [
        ("Wrote", f"{result.file}, from {result.dark_frames} darks and {result.flat_frames} flats"),
        ("Black level", f"{result.black_level_dn:.1f} DN of {result.bit_depth} bits"),
        ("Read noise", f"{result.read_noise_dn:.2f} DN, with {result.row_noise_dn:.2f} by row"),
        ("Gain", f"{result.gain_dn_per_e:.4f} DN per electron"),
        ("Full well", f"{result.full_well_e:,.0f} electrons"),
        ("Fixed pattern", f"{result.dsnu_dn:.2f} DN in the dark, {result.prnu:.1%} of the signal"),
        ("Falloff", f"to {result.corner_illumination:.0%} in the corner"),
        ("Hot pixels", result.hot_pixels),
        ("Assumed", "; ".join(result.assumed) or "nothing"),
    ]
    return aligned(rows, result.notes)


def training(result: Training) -> str:
    people = [f"{result.people:,} people"] if result.people else []
    frames = [f"{result.frames:,} frames"] if result.frames else []
    rows: Rows = [
        ("Wrote", " and ".join(filter(None, (result.file, result.onnx)))),
        (
            "Model",
            f"{result.estimator} on {', '.join(result.cameras)}, from {' and '.join(people + frames)}",
        ),
    ]
    if result.multiply_adds is not None:
        rows += [
            (
                "A frame",
                f"{result.multiply_adds:,} multiply-adds, {result.bytes:,} bytes of weights",
            )
        ]
    if result.error is not None:
        rows += [
            ("Held-out error", result.error),
            ("Chance", result.chance),
            ("Protocol", result.protocol),
        ]
    return aligned(rows, result.notes)


def prediction(result: Prediction) -> str:
    rows: Rows = [
        ("Frames", f"{result.frames:,}; {result.estimates:,} with an estimate"),
        ("Unfamiliar", "not judged" if result.unfamiliar is None else f"{result.unfamiliar:,}"),
        ("Error", f"from `train`, on held-out frames: {result.training_error}"),
    ]
    return aligned(rows, result.notes)
