"""Makes a picture fit for a model: upright, small, opaque and without metadata."""

import asyncio
import io
import re

from bridge.media.isolation import parse_in_child
from bridge.media.parsing import Unreadable
from bridge.media.picture_limits import MOST_BYTES, fitted

SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a(?![ -~]{7})",
    "image/webp": rb"RIFF....WEBP",
    "image/heic": rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
}
# Looked for as bytes, since Pillow sees a chunk after the pixels only when it decodes them.
PNG_EXTRAS = (b"eXIf", b"tEXt", b"iTXt", b"zTXt", b"iCCP", b"tRNS", b"acTL")
PNG_END, JPEG_END = b"IEND\xaeB`\x82", b"\xff\xd9"
PLAIN_JPEG_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")


def image_type(data: bytes) -> str | None:
    """The MIME type by content, since a sender's name for a file proves nothing."""
    return next((mime for mime, signature in SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)


async def read_picture(data: bytes) -> tuple[str, bytes]:
    """The MIME type and the bytes of a PNG or a JPEG."""
    if len(data) > MOST_BYTES or not await asyncio.to_thread(_is_ready, data):
        data = await parse_in_child("bridge.media.redrawing", data)
    if not (mime := image_type(data)):
        raise Unreadable("damaged")
    return mime, data


def _is_ready(data: bytes) -> bool:
    """Reads only headers and checksums, in Python: no decoder runs in the bot's own process."""
    mime = image_type(data)
    end = PNG_END if mime == "image/png" else JPEG_END
    if not data.endswith(end) or data.count(end) > 1:  # cut short, or with something appended
        return False
    from PIL import JpegImagePlugin, PngImagePlugin

    picture: PngImagePlugin.PngImageFile | JpegImagePlugin.JpegImageFile
    try:
        if mime == "image/png" and not any(chunk in data for chunk in PNG_EXTRAS):
            picture = PngImagePlugin.PngImageFile(io.BytesIO(data))
            picture.verify()
        elif mime == "image/jpeg" and b"Exif\0\0" not in data:
            picture = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
            if not all(segment.startswith(PLAIN_JPEG_SEGMENTS) for _, segment in picture.applist):
                return False
        else:
            return False
    except Exception:  # Pillow raises many kinds; the child names the cause
        return False
    return picture.mode in ("RGB", "L", "P", "1") and fitted(picture.size) == picture.size
