import struct

import cv2
import numpy as np
import pytest

from simeye import InputError
from simeye.sources.media import FileImages

from . import devices

PICTURE = np.uint8(np.add.outer(np.arange(16) * 10, np.arange(32) * 2))


def frames_of(path, count):
    return FileImages(path.parent, np.full(count, path.name), np.arange(count))


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), np.rot90(PICTURE, -1)),
        ((0, -1, 1, 0), np.rot90(PICTURE)),
        ((-1, 0, 0, -1), np.rot90(PICTURE, 2)),
        ((-1, 0, 0, 1), np.fliplr(PICTURE)),
    ],
)
def test_a_video_is_turned_as_its_display_matrix_asks(tmp_path, matrix, shown):
    path = tmp_path / "phone.mp4"
    devices.write_video(path, [PICTURE] * 2, codec="libx264")
    content, (a, b, c, d) = bytearray(path.read_bytes()), np.multiply(matrix, 2**16)
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    images, second = frames_of(path, 2), np.array([1])
    np.testing.assert_allclose(images.read(second)[0] * 255, shown, atol=4)
    np.testing.assert_allclose(images.stored(False)[0].read(second)[0] * 255, PICTURE, atol=4)


@pytest.mark.parametrize("odd", [[0], [5, 6], [7, 8, 9]])
def test_a_frame_of_another_size_is_damage_but_a_run_of_them_is_refused(tmp_path, odd):
    pictures = [PICTURE[:8] if number in odd else PICTURE for number in range(10)]
    path = tmp_path / "eye.mjpeg"
    path.write_bytes(b"".join(cv2.imencode(".jpg", picture)[1].tobytes() for picture in pictures))
    if len(odd) == 3:
        with pytest.raises(InputError, match=r"is 32x8, but .* are 32x16"):
            frames_of(path, 10).read(np.arange(10))
    else:
        unread = np.isnan(frames_of(path, 10).read(np.arange(10))[:, 0, 0])
        assert np.flatnonzero(unread).tolist() == odd
