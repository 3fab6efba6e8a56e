import json
import re
import shutil

import cv2
import numpy as np
import pytest
from builders import tiny_study, write_unityeyes

from simeye import InputError, Layout, evaluate, inspect, open_dataset, run
from simeye.sources.unityeyes import LANDMARKS


@pytest.mark.parametrize(
    ("name", "camera", "gaze"),
    [("100", (-30.89, -4.69), (11.12, 18.75)), ("1", (-23.85, -4.92), (-2.84, 18.24))],
)
def test_real_files_give_the_reference_angles(samples, tmp_path, name, camera, gaze):
    shutil.copy(samples / "unityeyes" / "imgs" / f"{name}.json", tmp_path / "7.json")
    cv2.imwrite(str(tmp_path / "7.jpg"), np.zeros((90, 160 if name == "100" else 120), np.uint8))
    found = inspect(tmp_path)
    spans = (
        found.camera_azimuth_deg,
        found.camera_elevation_deg,
        found.gaze_yaw_deg,
        found.gaze_pitch_deg,
    )
    np.testing.assert_allclose([span[0] for span in spans], [*camera, *gaze], atol=0.01)


def test_the_real_crop_has_its_pupil_inside_the_limbus_landmarks(samples):
    data = open_dataset(samples / "unityeyes")
    image = data.images["eye"].read(np.array([0]))[0]
    x, y = (data.extras[LANDMARKS][0, 0, 23:].mean(axis=0) * len(image)).astype(int)
    assert image[y - 2 : y + 3, x - 2 : x + 3].mean() < 0.25 * image.mean()
    assert data.problems == ("skipped 1 JSON files without their images",)


def test_angles_crops_and_landmarks_line_up_even_with_decimal_commas_and_resized_images(tmp_path):
    truth = write_unityeyes(tmp_path, 12)
    for file in (tmp_path / "imgs").glob("1*.json"):
        file.write_text(re.sub(r"(\d)\.(\d)", r"\1,\2", file.read_text()))
    half = tmp_path / "imgs" / "3.jpg"
    cv2.imwrite(str(half), cv2.resize(cv2.imread(str(half)), None, fx=2, fy=2))
    data = open_dataset(tmp_path)
    np.testing.assert_allclose(
        np.hstack([data.labels, data.viewpoints_deg[:, 0]]), truth, atol=0.02
    )
    for image, points in zip(
        data.images["eye"].read(np.arange(12)), data.extras[LANDMARKS], strict=True
    ):
        dark = np.argwhere(image < 0.43).mean(axis=0)[::-1] + 0.5
        np.testing.assert_allclose(dark, points[0, 23:].mean(axis=0) * len(image), atol=0.5)


def test_a_picture_of_another_shape_than_its_json_file_describes_is_not_cropped(tmp_path):
    write_unityeyes(tmp_path, 2)
    cv2.imwrite(str(tmp_path / "imgs" / "1.jpg"), np.zeros((224, 224), np.uint8))
    assert open_dataset(tmp_path).loaded().usable.tolist() == [False, True]
    cv2.imwrite(str(tmp_path / "imgs" / "2.jpg"), np.zeros((35, 55), np.uint8))
    with pytest.raises(InputError, match=r"1\.jpg: is 224x224, .* 160x120.* cut or stretched"):
        open_dataset(tmp_path)


def test_orphans_and_damaged_files_are_counted_and_skipped(tmp_path):
    write_unityeyes(tmp_path, 6)
    (tmp_path / "imgs" / "1.jpg").unlink()
    (tmp_path / "imgs" / "2.json").unlink()
    (tmp_path / "imgs" / "3.json").write_text('{"eye_details": "__import__(1)"')
    found = inspect(tmp_path)
    assert found.frames == 3
    assert re.search("1 JSON files without.*2 images without.*1 damaged", " ".join(found.problems))


@pytest.mark.parametrize(("faces", "split", "subjects"), [(None, "subject", 200), (1, "time", 1)])
def test_scores_are_per_person_only_where_faces_repeat(tmp_path, faces, split, subjects):
    write_unityeyes(tmp_path, 200, faces=faces)
    result = evaluate(capture=tmp_path, estimator="kernel-ridge")
    assert (result.split, result.protocol.subjects, result.cameras) == (split, subjects, 1)


def test_a_study_searches_viewpoints_and_never_joins_unrelated_frames(tmp_path):
    write_unityeyes(tmp_path / "in", 400)
    summary = run(tiny_study(), tmp_path / "out", capture=tmp_path / "in", workers=1)
    best = summary.front[0]
    assert best.cameras == 1
    assert Layout.load(tmp_path / "out" / best.layout).cameras[0].viewpoint_deg is not None
    assert best.error.mean < 0.8 * best.chance.mean


def test_unityeyes_2_cameras_are_one_moment_and_gaze_comes_from_the_two_centres(tmp_path):
    truth = write_unityeyes(tmp_path, 3)
    for n in (1, 2, 3):
        file = tmp_path / "imgs" / f"{n}.json"
        stock = json.loads(file.read_text())
        look = np.array(stock["eye_details"]["look_vec"].strip("()").split(","), float)[:3]
        centre = np.array([0.004, -0.002, 0.05])
        iris = centre + 0.0107 * look * [1, -1, 1]
        known = {
            "iris_center": str(tuple(iris.tolist())),
            "eye_center": centre.tolist(),
            "gaze_vector": "(0, 0, 1)",
        }
        view = {
            key: stock.pop(key)
            for key in ("head_pose", "interior_margin_2d", "caruncle_2d", "iris_2d")
        }
        stock["eye_details"]["look_vec"] = [0, 0, -1, 0]
        file.write_text(
            json.dumps(
                stock | {"cameras": dict.fromkeys(["cam_a", "b"], view | {"ground_truth": known})}
            )
        )
        shutil.copy(file.with_suffix(".jpg"), file.with_name(f"{n}_b.jpg"))
        file.with_suffix(".jpg").rename(file.with_name(f"{n}_cam_a.jpg"))
    data = open_dataset(tmp_path)
    assert (data.format, list(data.images), len(data)) == ("unityeyes2", ["b", "cam_a"], 3)
    np.testing.assert_allclose(data.labels, truth[:, :2], atol=0.02)
