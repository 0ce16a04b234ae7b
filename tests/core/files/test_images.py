import base64
import io
import json
import random
import re
from itertools import pairwise
from types import SimpleNamespace

import pytest
from PIL import Image

from core.files.errors import FileError
from core.files.images import prepare
from core.files.kinds import is_picture
from core.files.parsers.picture import parts as split
from core.files.reading import read


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(image):
    picture = Image.open(io.BytesIO(base64.b64decode(image.data)))
    assert (picture.get_format_mimetype(), *picture.size) == (
        image.media_type,
        image.width,
        image.height,
    )
    return picture


async def test_a_six_megabyte_picture_reaches_the_model_small(place, folder):
    noise = Image.frombytes("RGB", (1800, 1200), random.Random(1).randbytes(1800 * 1200 * 3))
    (folder / "noise.txt").write_bytes(saved(noise, "PNG", compress_level=0))
    reading = await read(place, "noise.txt")
    assert opened(reading.image).size == (1568, 1045)
    assert len(reading.image.data) <= 1_000_000
    assert "1568 by 1045. It was scaled down to 87% and compressed as JPEG" in reading.text
    side = int(re.search(r"crop the original .* at most (\d+) pixels", reading.text)[1])
    (folder / "crop.png").write_bytes(saved(noise.crop((0, 0, side, side)), "PNG"))
    assert (await read(place, "crop.png")).image.media_type == "image/png"


@pytest.mark.parametrize("colours", [16, 200])
def test_a_dense_drawing_keeps_every_pixel(colours):
    chance = random.Random(1)
    drawing = Image.frombytes("P", (1500, 1100), bytes(chance.choices(range(colours), k=1_650_000)))
    drawing.putpalette(chance.randbytes(768))
    data = saved(drawing, "PNG")
    assert len(data) > 750_000
    (shown,), caption = parts_of(data)
    assert shown.convert("RGB").tobytes() == drawing.convert("RGB").tobytes()
    assert caption == "A picture, shown at 1500 by 1100."


@pytest.mark.parametrize(
    ("size", "kind", "scale"),
    [((8000, 6000), "JPEG", 19), ((3136, 2000), "PNG", 50), ((2000, 6000), "PNG", 78)],
)
def test_a_picture_that_is_scaled_down_says_by_how_much(size, kind, scale):
    shown, caption = parts_of(saved(Image.new("L", size), kind), count=1)
    assert shown[0].format == kind and f"It was scaled down to {scale}%. For fine" in caption


async def test_a_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[0x0112], exif[0x0110] = 6, "a phone"
    picture = opened(await prepare(saved(Image.new("CMYK", (40, 20)), "JPEG", exif=exif)))
    assert picture.size == (20, 40)
    assert not picture.getexif()


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "BMP", "TIFF", "AVIF", "ICO"])
async def test_common_formats_keep_their_colour(kind):
    data = saved(Image.new("RGB", (32, 32), "red"), kind)
    assert is_picture(data)
    assert opened(await prepare(data)).getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=9)


@pytest.mark.parametrize(("ink", "ground"), [("black", 255), ("white", 0)])
async def test_a_transparent_drawing_stays_visible(ink, ground):
    drawing = Image.new("RGBA", (9, 9))
    drawing.paste(ink, (0, 0, 3, 3))
    picture = opened(await prepare(saved(drawing, "PNG"))).convert("L")
    assert (picture.getpixel((0, 0)), picture.getpixel((8, 8))) == (255 - ground, ground)


async def test_sixteen_bit_grey_is_not_clipped():
    scan = Image.new("I;16", (2, 1), 60_000)
    scan.putpixel((0, 0), 30_000)
    assert opened(await prepare(saved(scan, "PNG"))).getpixel((0, 0))[0] == pytest.approx(
        127, abs=2
    )


async def test_bombs_and_broken_pictures_are_refused():
    with pytest.raises(FileError, match="too large: 12000 by 12000"):
        await prepare(saved(Image.new("1", (12_000, 12_000)), "PNG", compress_level=1))
    with pytest.raises(FileError, match="damaged"):
        await prepare(saved(Image.effect_noise((99, 99), 50), "PNG")[:999])
    with pytest.raises(FileError, match="not a picture"):
        await prepare(b"words")


async def test_a_tall_picture_comes_in_parts_at_its_own_width(place, folder):
    (folder / "tall.png").write_bytes(saved(Image.new("1", (1080, 12_000)), "PNG"))
    first = await read(place, "tall.png")
    assert [image.width for image in first.images] == [1080] * 4
    assert first.text.endswith('Shown: 1-4 of 9. Next: file_read(path="tall.png", start=5)]')


def parts_of(data, start=1, count=9):
    found = json.loads(split(data, start, count))
    return [opened(SimpleNamespace(**image)) for image in found["images"]], found["caption"]


def test_the_parts_of_a_wide_picture_overlap_and_leave_nothing_out():
    wide = Image.new("RGB", (4000, 2))
    wide.putdata([(x // 256, x % 256, 0) for x in range(4000)] * 2)
    parts, caption = parts_of(saved(wide, "PNG"))
    columns = [{part.getpixel((x, 0)) for x in range(part.width)} for part in parts]
    assert len(set().union(*columns)) == 4000
    assert all(len(left & right) > 50 for left, right in pairwise(columns))
    assert "left to right" in caption
    assert "3 of 3" in parts_of(saved(wide, "PNG"), -1)[1]
    with pytest.raises(FileError, match="the last is part 3"):
        parts_of(saved(wide, "PNG"), 4)
    assert len(parts_of(saved(Image.new("1", (1170, 2532)), "PNG"))[0]) == 1


def test_each_page_of_a_scan_is_shown_and_an_animation_is_named():
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    pages, _ = parts_of(saved(first, "TIFF", save_all=True, append_images=[second]))
    assert [page.getpixel((0, 0)) for page in pages] == [(255, 0, 0), (0, 0, 255)]
    _, caption = parts_of(saved(first, "GIF", save_all=True, append_images=[second]))
    assert "first of 2 frames" in caption
