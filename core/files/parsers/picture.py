"""Any common picture as a small, upright PNG or JPEG."""

import base64
import io
import json
from contextlib import suppress

from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from core.files.errors import FileError

_LONG_SIDE = 1568
_MOST_BYTES = 750_000
_MOST_PIXELS = 120_000_000
# Pillow opens more, but hands some of them to other programs.
_FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "ICO", "JPEG2000", "AVIF"]


def fit(data: bytes) -> str:
    """The fields of an `Image`, as JSON."""
    picture = _open(data)
    photo = picture.format in ("JPEG", "MPO", "HEIF")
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
    picture = _eight_bit(picture)
    picture.thumbnail((_LONG_SIDE, _LONG_SIDE), Image.Resampling.LANCZOS)
    picture = _opaque(picture)
    picture.info.clear()

    attempts = [("JPEG", quality) for quality in (85, 70, 50, 30, 10)]
    for kind, quality in attempts if photo else [("PNG", 100), *attempts]:
        picture.save(saved := io.BytesIO(), kind, quality=quality)
        if saved.tell() <= _MOST_BYTES:
            break
    fields = {"media_type": f"image/{kind.lower()}", "width": picture.width}
    encoded = base64.b64encode(saved.getvalue()).decode()
    return json.dumps({**fields, "height": picture.height, "data": encoded})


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
