"""A card's picture, made into a PNG that holds nothing else and is small enough for Discord."""

import io
from pathlib import Path

from PIL import Image, ImageOps

from familiar_engine.cards import png
from familiar_engine.cards.json_text import UnusableError

MAX_PICTURE_BYTES = 64 * 1024 * 1024
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "AVIF")
_MOST_PIXELS = 26_000_000
_LONGEST_SIDE = 1536
_BLANK_SIZE, _BLANK_COLOUR = (400, 600), "#2b2438"


class PictureError(Exception):
    """Why a picture cannot be used."""


def plain_png(source: Path | bytes, longest_side: int = _LONGEST_SIDE) -> bytes:
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            is_png = file.read(len(png.SIGNATURE)) == png.SIGNATURE
            file.seek(0)
            data = (
                png.without_text(file, MAX_PICTURE_BYTES)
                if is_png
                else file.read(MAX_PICTURE_BYTES)
            )
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise OverflowError
            image.thumbnail((longest_side, longest_side))
            upright = ImageOps.exif_transpose(image)
            return _encoded(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))
    except (Image.DecompressionBombError, OverflowError):
        raise PictureError("it is too large") from None
    except (OSError, SyntaxError, ValueError, UnusableError):
        raise PictureError("it is damaged, or is not a picture") from None


def blank_png() -> bytes:
    return _encoded(Image.new("RGB", _BLANK_SIZE, _BLANK_COLOUR))


def _encoded(image: Image.Image) -> bytes:
    image.info.clear()
    image.save(out := io.BytesIO(), "PNG", compress_level=3)
    return out.getvalue()
