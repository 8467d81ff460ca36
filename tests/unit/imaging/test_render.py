import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, JpegImagePlugin

from imaging.decoding.picture_file import UnreadablePicture
from imaging.field.outline import whole_frame
from imaging.render import as_jpeg, examine, preview_mask, render

RETINA = (190, 95, 45)


def photograph(width=1200, height=900, *, field=0.9):
    """A round field with a green spot off its centre, and white text in a corner."""
    image = Image.new("RGB", (width, height))
    pen, radius = ImageDraw.Draw(image), field * height / 2
    pen.circle((width / 2, height / 2), radius, RETINA)
    pen.circle((width / 2 + radius / 2, height / 2 - radius / 3), radius / 20, "lime")
    pen.text((width / 2 - radius, height / 2 - radius), "OD 42", "white", font_size=radius / 9)
    return image


def saved(image, format="JPEG", **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream


def spot(image):
    ys, xs = np.nonzero(np.asarray(image)[..., 1] > 175)
    return (xs.mean() + 0.5) / image.width, (ys.mean() + 0.5) / image.height


def test_facts_describe_the_upright_frame_and_the_real_format(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    path = tmp_path / "misnamed.png"
    photograph(2400, 1800).save(path, "JPEG", exif=exif)
    facts = examine(path)
    assert (facts.width, facts.height, facts.suffix) == (1800, 2400, ".jpg")


def test_the_fingerprint_follows_the_pixels_and_not_the_metadata():
    image = photograph()
    plain = examine(saved(image)).fingerprint
    assert examine(saved(image, comment="visit 7", dpi=(300, 300))).fingerprint == plain
    assert examine(saved(image.rotate(180))).fingerprint != plain


def test_a_picture_stored_sideways_has_its_upright_fingerprint():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = saved(photograph().transpose(Image.Transpose.ROTATE_90), "PNG", exif=exif)
    assert examine(sideways) == examine(saved(photograph(), "PNG"))


def test_examining_reads_to_the_end_of_the_file():
    with pytest.raises(UnreadablePicture):
        examine(io.BytesIO(saved(photograph(2400, 1800)).getvalue()[:-200]))


@pytest.mark.parametrize("size", [None, 300])
def test_a_rendition_shows_the_field_and_no_text(size):
    pixels = np.asarray(render(saved(photograph()), size))
    assert pixels[..., 2].max() < 120
    assert (pixels.max(axis=2) > 100).mean() == pytest.approx(np.pi / 4, abs=0.03)


@pytest.mark.parametrize("size", [224, 512, 1600])
@pytest.mark.parametrize("frame", [(600, 450), (2803, 2101)], ids=str)
def test_a_stored_outline_gives_the_same_pixels_as_a_fresh_one(frame, size):
    file = saved(photograph(*frame))
    fresh = render(file, size, square=True)
    assert fresh.size == (size, size)
    assert np.array_equal(fresh, render(file, size, outline=examine(file).outline, square=True))


def test_every_size_shows_the_same_rectangle():
    file = saved(photograph(2803, 2101))
    outline = examine(file).outline
    full = spot(render(file, None, outline=outline))
    for size in (400, 800, 1600):
        assert spot(render(file, size, outline=outline)) == pytest.approx(full, abs=0.001)


def test_only_a_square_is_enlarged():
    file = saved(photograph(400, 300))
    assert render(file, 1600).size == render(file, None).size
    assert max(render(file, 1600, square=True).getbbox()) > 1580


def test_a_square_is_padded_evenly_with_black():
    file = saved(Image.new("RGB", (400, 200), RETINA))
    assert render(file, 100, square=True).getbbox() == (0, 25, 100, 75)


def test_a_small_field_is_decoded_finely_enough():
    image = photograph(2800, 2100, field=0.3)
    for x in range(1300, 1500, 4):
        ImageDraw.Draw(image).rectangle((x, 1000, x + 1, 1100), "white")
    stripes = np.asarray(render(saved(image), 512, square=True))[256, 216:296, 2]
    assert stripes.std() > 60


def test_a_whole_frame_at_full_size_is_untouched():
    image = photograph(333, 251)
    assert np.array_equal(render(saved(image, "PNG"), None, outline=whole_frame()), image)


def test_the_preview_tints_only_what_is_blanked():
    file = saved(photograph(), "PNG")
    preview = preview_mask(file, 400, outline=examine(file).outline)
    assert preview.size == (400, 300)
    assert preview.getpixel((200, 150)) == RETINA
    assert preview.getpixel((390, 290))[2] > 80
    assert np.asarray(preview)[150, :, 1].max() == 255


def test_a_jpeg_carries_no_metadata_and_full_colour():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "secret"
    file = saved(photograph(), exif=exif, comment="secret", xmp=b"secret", icc_profile=b"secret")
    original = Image.open(file)
    data = as_jpeg(original)
    copy = Image.open(io.BytesIO(data))
    assert b"secret" not in data
    assert [marker for marker, _ in copy.applist] == ["APP0"]
    assert JpegImagePlugin.get_sampling(copy) == 0
    assert original.info["comment"] == b"secret"


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "GIF", "WEBP", "AVIF", "JPEG2000"])
def test_no_formats_metadata_reaches_a_thumbnail_or_rendition(format):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "secret"
    file = saved(photograph(160, 120), format, exif=exif, comment=b"secret", xmp=b"secret")
    assert b"secret" in file.getvalue()
    for data in examine(file).thumbnail, as_jpeg(render(file, None)):
        assert [marker for marker, _ in Image.open(io.BytesIO(data)).applist] == ["APP0"]


def test_importing_loads_nothing_heavy():
    script = (
        "import sys, imaging.render; assert not {'scipy', 'torch', 'django'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])
