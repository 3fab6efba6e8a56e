"""Small inputs that several test modules build."""

import json

import cv2
import numpy as np

from simeye import Conditions, Frame, Layout, Study
from simeye.dataset.dataset import Dataset
from simeye.dataset.images import ArrayImages
from simeye.design import frame_mesh, geometry
from simeye.design.conditions import Protocol
from simeye.design.rig import assemble
from simeye.eye.states import make_schedule, sample
from simeye.eye.wearers import draw_wearer
from simeye.mounts import mount_of
from simeye.render.view import View

GLASSES = mount_of(Layout.load("one-below"))
BELOW = (38.0, -19.0, 24.0)


def layout_of(position=BELOW, *, frame="classic", light=None, **camera):
    spec = {"name": "eye", "position_mm": position, "fov_deg": 45} | camera
    return Layout.parse({"frame": frame, "camera": [spec], "light": light}, "test")


def view_of(position=BELOW, quality=None, **keys):
    rig = assemble(layout_of(position, **keys))
    return View.of(rig, rig.cameras[0], quality)


def some_states(index=0, frames=30, conditions="mobile"):
    conditions = Conditions.load(conditions)
    schedule = make_schedule(conditions, Protocol(frames=frames), np.random.default_rng(index))
    return sample(draw_wearer(0, "test", index), conditions, schedule, 0)


def tiny_study(**keys):
    base = {
        "name": "tiny",
        "estimator": "kernel-ridge",
        "space": {"cameras": [1, 2], "resolution_px": [2, 4], "fov_deg": [35, 55]},
        "search": {"trials": 6, "window": 3, "contenders": 2, "finalists": 1},
        "protocol": {"wearers": 1, "choosing_wearers": 1, "frames": 60, "wearings": [4, 3]},
    }
    merged = {
        key: base[key] | value if isinstance(base.get(key), dict) else value
        for key, value in keys.items()
    }
    return Study.parse(base | merged, "test")


def blob(yaw, pitch, side=24):
    """A dark spot that moves with gaze, from 0 to 1."""
    x, y = np.meshgrid(*[np.linspace(-40, 40, side)] * 2)
    return 0.8 - 0.6 * np.exp(-((x - yaw) ** 2 + (y + pitch) ** 2) / 500)


def grid_gazes(repeats=4, sessions=2):
    """Rows of (session, target, yaw, pitch) on a 4x3 grid."""
    places = [(yaw, pitch) for yaw in (-15.5, -5.25, 5.25, 15.5) for pitch in (-10.5, 0, 10.5)]
    return [
        (s, t, *place)
        for s in range(sessions)
        for t, place in enumerate(places)
        for _ in range(repeats)
    ]


def blob_dataset(labels, **columns):
    labels = np.asarray(labels, float)
    rng, n = np.random.default_rng(0), len(labels)
    frames = np.array([blob(*label, side=5) for label in labels]) + rng.normal(0, 0.002, (n, 5, 5))
    defaults = {
        "subject": np.full(n, "a"),
        "session": np.zeros(n, int),
        "left_out": np.full(n, ""),
        "format": "plain",
    }
    return Dataset(
        {"eye": ArrayImages(frames.astype(np.float32))}, labels, "deg", **(defaults | columns)
    )


def write_capture(folder, cameras=("eye",)):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    lines = [
        ",".join(["session", "target", *(f"camera.{c}" for c in cameras), "yaw_deg", "pitch_deg"])
    ]
    for row, (session, target, yaw, pitch) in enumerate(grid_gazes()):
        for camera in cameras:
            image = 255 * blob(yaw, pitch) + rng.normal(0, 2, (24, 24))
            cv2.imwrite(str(folder / f"{camera}{row}.png"), image.astype(np.uint8))
        lines.append(
            ",".join(map(str, [session, target, *(f"{c}{row}.png" for c in cameras), yaw, pitch]))
        )
    (folder / "labels.csv").write_text("\n".join(lines) + "\n")
    return folder


# CAD coordinates that differ from simeye's in every way: z up, y backward, and another origin.
CAD_FROM_MOUNT = np.array([[1.0, 0, 0, 100], [0, 0, -1, 40], [0, 1, 0, -7], [0, 0, 0, 1]])


def write_cad(folder, suffix=".stl", scale=1.0):
    """The classic frame as a user's mesh file, and the [cad] table that places it."""
    classic = Frame.load("classic")
    to_cad = np.diag([scale] * 3 + [1.0]) @ CAD_FROM_MOUNT
    frame_mesh.solid(classic).copy().apply_transform(to_cad).export(folder / f"frame{suffix}")
    points = {
        "left_lens": frame_mesh.lens_pose(classic, 1)[:3, 3],
        "right_lens": frame_mesh.lens_pose(classic, -1)[:3, 3],
        "bridge": (0, 10.5, 34),
        "temple": (76, 10.5, -60),
    }
    table = {name: geometry.transformed(to_cad, point).tolist() for name, point in points.items()}
    return table | {"mesh": str(folder / f"frame{suffix}")}


def write_unityeyes(folder, count, *, faces=None, height=120, seed=0):
    """Stock UnityEyes files with a drawn iris. Returns each frame's true gaze and viewpoint."""
    (folder / "imgs").mkdir(parents=True)
    rng, truth = np.random.default_rng(seed), []
    width, per_cm = height * 4 // 3, height / 8
    for n in range(1, count + 1):
        gaze, viewpoint = rng.uniform(-20, 20, 2), rng.uniform(-20, 20, 2)
        pose = geometry.aimed(geometry.direction(viewpoint), (0, 0, 0))
        look = geometry.direction(gaze) @ pose[:3, :3] * [1, -1, 1]
        across = geometry.unit(np.cross(look, [0, 1, 0]))
        turn = np.linspace(0, 2 * np.pi, 32, endpoint=False)[:, None]
        limbus = 1.0752 * look + 0.587 * (
            np.cos(turn) * across + np.sin(turn) * np.cross(look, across)
        )
        limbus = limbus * [per_cm, per_cm, 1] + [width / 2, height / 2, 10]
        image = np.full((height, width, 3), 200, np.uint8)
        outline = (limbus[:, :2] * [1, -1] + [-0.5, height - 0.5]) * 16
        cv2.fillPoly(image, [outline.round().astype(np.int32)], (20, 20, 20), cv2.LINE_AA, shift=4)
        cv2.imwrite(str(folder / "imgs" / f"{n}.jpg"), image)

        def text(vector):
            return "(" + ", ".join(f"{value:.4f}" for value in vector) + ")"

        document = {
            "interior_margin_2d": [text(p) for p in limbus[::2]],
            "caruncle_2d": [text(p) for p in limbus[:7]],
            "iris_2d": [text(p) for p in limbus],
            "eye_details": {
                "look_vec": text([*look, 0]),
                "iris_size": "1",
                "iris_texture": "eyeball_brown",
            },
            "eye_region_details": {
                "pca_shape_coeffs": [str((n % faces if faces else n) / 1000)]
                + ["1.924006E-17"] * 19,
                "primary_skin_texture": "f02_color",
            },
            "head_pose": text([viewpoint[1] % 360, 180 - viewpoint[0], 0]),
        }
        (folder / "imgs" / f"{n}.json").write_text(json.dumps(document))
        truth.append([*gaze, *viewpoint])
    return np.array(truth)
