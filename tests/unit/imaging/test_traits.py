import numpy as np
import pytest
from PIL import ExifTags, Image

from imaging.render import examine
from imaging.synthetic.fundus import draw_fundus
from tests.support.cast import as_file


def colours(**drawn):
    return np.array(examine(as_file(draw_fundus(seed=1, size=256, **drawn))).traits.colours)


def test_colours_follow_the_camera_and_neither_the_eye_nor_its_lesions():
    healthy = colours()
    assert colours(eye="left") == pytest.approx(healthy, abs=0.03)
    assert colours(dr=3, dme=True) == pytest.approx(healthy, abs=0.03)
    assert np.abs(colours(look="cool") - healthy).max() > 0.3


def test_the_device_and_the_format_are_read_as_plain_text():
    exif, picture = Image.Exif(), Image.new("RGB", (32, 32), "brown")
    exif.update({ExifTags.Base.Make: "Canon\0\0 ", ExifTags.Base.Model: "Canon EOS 20D"})
    jpeg = examine(as_file(picture, exif=exif, subsampling="4:2:2")).traits
    png = examine(as_file(picture, "PNG")).traits
    assert (jpeg.device, jpeg.encoding) == ("Canon EOS 20D", "JPEG 4:2:2")
    assert (png.device, png.encoding) == ("", "PNG")
