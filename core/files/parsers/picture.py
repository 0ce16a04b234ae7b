"""Any common picture as a small, upright PNG or JPEG."""

import base64
import io
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from core.files.errors import FileError

_LONG_SIDE = 1568
_CROP, _LOSSLESS_CROP = 1000, 490
"""Even pure noise of the second size fits as a PNG."""
_MOST_BYTES = 750_000
_QUALITIES = (85, 70, 50, 30, 10)
_PHOTOS = ("JPEG", "MPO", "HEIF")
_MOST_PIXELS = 120_000_000
# Pillow opens more, but hands some of them to other programs.
_FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "ICO", "JPEG2000", "AVIF"]


def fit(data: bytes) -> str:
    """The fields of an `Image`, as JSON."""
    picture = _open(data)
    return json.dumps(_encoded(_upright(picture), picture.format))


def parts(data: bytes, start: int, count: int) -> str:
    """The fields of `Parts`, as JSON. A negative `start` counts from the end."""
    picture = _open(data)
    frames, kind = getattr(picture, "n_frames", 1), picture.format
    paged = frames > 1 and kind == "TIFF"
    stored = max(picture.size)
    if not paged:
        picture = _upright(picture)
    decoded = max(picture.size) / stored  # Below 1 for a large JPEG.
    boxes = [] if paged else _boxes(*picture.size)
    total = len(boxes) or frames
    first = 1 if total == 1 else max(start + total + 1 if start < 0 else start, 1)
    if first > total:
        raise FileError(f"There is no part {first}: the last is part {total}.")
    last, images, scale = min(first + count - 1, total), [], 1.0
    for index in range(first - 1, last):
        if paged:
            picture.seek(index)
        part = _upright(picture) if paged else picture.crop(boxes[index])
        length = max(part.size)
        images.append(image := _encoded(part, kind))
        scale = min(scale, decoded * max(int(image["width"]), int(image["height"])) / length)
    shown = f"{first}-{last} of {total}" if last > first else f"{first} of {total}"
    if paged:
        caption = f"A picture of several pages. Shown: {shown}."
    elif total > 1:
        way = "top to bottom" if picture.height > picture.width else "left to right"
        caption = f"A long picture, in parts that overlap, from {way}. Shown: {shown}."
    else:
        caption = f"A picture, shown at {images[0]['width']} by {images[0]['height']}."
    lossy = kind not in _PHOTOS and any(each["media_type"] == "image/jpeg" for each in images)
    losses = [f"scaled down to {math.floor(scale * 100)}%"] if scale < 1 else []
    losses += ["compressed as JPEG"] if lossy else []
    if losses:
        side = _LOSSLESS_CROP if lossy else _CROP
        caption += (
            f" It was {' and '.join(losses)}. For fine detail, crop the original with code_run and "
            f"Pillow to at most {side} pixels a side, and read that."
        )
    if frames > 1 and not paged and kind != "MPO":  # A photo's second frame is its thumbnail.
        caption += f" This is the first of {frames} frames; code_run and Pillow reach the others."
    following = last + 1 if last < total else None
    return json.dumps(
        {"images": images, "caption": caption, "next": following, "reduced": bool(losses)}
    )


def _is_long(size: tuple[int, int]) -> bool:
    """A phone's screen, at about 2.2 to 1, still reads well whole."""
    return max(size) > 1.25 * _LONG_SIDE and max(size) > 2.4 * min(size)


def _boxes(width: int, height: int) -> list[tuple[int, int, int, int]]:
    """Equal parts that share an edge, so that a line cut in one is whole in the next."""
    if not _is_long((width, height)):
        return [(0, 0, width, height)]
    length, most = max(width, height), max(min(width, height), _LONG_SIDE)
    shared = most // 20
    count = math.ceil((length - shared) / (most - shared))
    starts = [(length - shared) * n // count for n in range(count + 1)]
    spans = [(start, end + shared) for start, end in pairwise(starts)]
    return [(0, a, width, b) if height > width else (a, 0, b, height) for a, b in spans]


def _upright(picture: Image.Image) -> Image.Image:
    # A JPEG decodes at a fraction of its size, so a 200-megapixel photo is no burden.
    picture.draft(None, (_LONG_SIDE, _LONG_SIDE))
    if picture.width * picture.height > _MOST_PIXELS:
        raise FileError(
            f"The picture is too large: {picture.width} by {picture.height} pixels, where the "
            f"limit is {_MOST_PIXELS // 10**6} million. Try a smaller copy."
        )
    picture.load()
    # Broken metadata is no reason to lose the picture.
    with suppress(Exception):
        ImageOps.exif_transpose(picture, in_place=True)
    return _eight_bit(picture)


def _encoded(picture: Image.Image, source: str | None) -> dict[str, str | int]:
    picture.thumbnail((_LONG_SIDE, _LONG_SIDE), Image.Resampling.LANCZOS)
    picture = _opaque(picture)
    picture.info.clear()
    # Line art and screenshots take under a byte a pixel. That is at most 2.5 MB, which every
    # provider takes, and since tokens go by pixels, the budget bounds a whole request's bytes.
    most = {"JPEG": _MOST_BYTES, "PNG": max(_MOST_BYTES, picture.width * picture.height)}
    for form, kind, quality in _attempts(picture, source):
        form.save(saved := io.BytesIO(), kind, quality=quality)
        if saved.tell() <= most[kind]:
            break
    return {
        "media_type": f"image/{kind.lower()}",
        "width": picture.width,
        "height": picture.height,
        "data": base64.b64encode(saved.getvalue()).decode(),
    }


def _attempts(picture: Image.Image, source: str | None) -> Iterator[tuple[Image.Image, str, int]]:
    """Each with its format and quality, the most faithful first."""
    if source not in _PHOTOS:
        yield picture, "PNG", 100
        if picture.getcolors(256):  # A palette holds them all, as it does any grey scan's.
            yield picture.quantize(256), "PNG", 100
    yield from ((picture, "JPEG", quality) for quality in _QUALITIES)


def _open(data: bytes) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = None
    formats = _FORMATS
    if data[4:8] == b"ftyp" and data[8:11] != b"avi":
        from pi_heif import register_heif_opener

        register_heif_opener()
        formats = ["HEIF", "AVIF"]
    try:
        return Image.open(io.BytesIO(data), formats=formats)
    except UnidentifiedImageError:
        raise FileError(
            "It is damaged, or not a picture in a known format. Try a PNG or JPEG copy."
        ) from None


def _eight_bit(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        # A plain conversion clips 16-bit grey to white.
        deep = picture.convert("F")
        brightest = deep.getextrema()[1]
        scale = 255 / brightest if isinstance(brightest, float) and brightest > 0 else 1
        picture = deep.point(lambda value: value * scale)
    return picture.convert("RGBA" if picture.has_transparency_data else "RGB")


def _opaque(picture: Image.Image) -> Image.Image:
    """On white, or on black where what is drawn is itself white."""
    if picture.mode == "RGB":
        return picture
    alpha = picture.getchannel("A")
    darkest = ImageStat.Stat(picture.convert("L"), alpha).extrema[0][0]
    ground = Image.new("RGB", picture.size, "black" if darkest > 230 else "white")
    ground.paste(picture, mask=alpha)
    return ground
