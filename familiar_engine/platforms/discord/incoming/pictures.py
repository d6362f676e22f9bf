"""Pictures, made small enough to send to a model."""

import base64
import io

from familiar_engine.platforms.discord.incoming.downloads import UnopenedError

_LONGEST_SIDE = 1024


def as_data_url(content: bytes) -> str:
    """An upright JPEG of the first frame, with none of the original's metadata. It blocks."""
    from PIL import Image  # Slow to import.

    from familiar_engine.cards.picture import PictureError, plain_png

    try:
        plain = Image.open(io.BytesIO(plain_png(content, _LONGEST_SIDE))).convert("RGBA")
    except PictureError as error:
        raise UnopenedError(str(error)) from error
    flat, small = Image.new("RGB", plain.size, "white"), io.BytesIO()
    flat.paste(plain, mask=plain)
    flat.save(small, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"
