"""Files as people save them, sent to the whole bot on each platform."""

import base64
import io

import pytest
from PIL import Image

from chatbridge_testkit.model import as_said, says
from chatbridge_testkit.platform import File
from tests.media.office import docx, pptx, xlsx
from tests.media.samples import HEIC

ANY = "application/octet-stream"


@pytest.fixture(autouse=True)
def _seen(bot, model):
    model.respond = lambda body: says("Seen.")


async def heard(bot, platform, model, *files):
    """What the model got with the files. The person must have been told of no trouble."""
    await bot.start()
    await platform.say(platform.dm(), "Look", files=files)
    await bot.settled(1)
    assert platform.texts(platform.dm()) == ["Seen."]
    return as_said(model.requests[-1]["messages"][-1])


async def test_a_csv_from_excel_arrives_as_it_was_saved(bot, platform, model):
    assert "Müller;12 €" in await heard(bot, platform, model, File("a.csv", "text/csv", "Müller;12 €".encode("cp1252")))


async def test_a_docx_is_read(bot, platform, model):
    assert "Rent is due." in await heard(bot, platform, model, File("a.docx", ANY, docx("Rent is due.")))


async def test_an_xlsx_is_read_as_shown(bot, platform, model):
    sheet = xlsx([["Dresden", (1067, "00000"), (0.155, "0.0%")]])
    assert "| Dresden | 01067 | 15.5% |" in await heard(bot, platform, model, File("a.xlsx", ANY, sheet))


async def test_a_pptx_is_read(bot, platform, model):
    assert "Sales rose." in await heard(bot, platform, model, File("a.pptx", ANY, pptx("Sales rose.")))


async def test_a_heic_photo_arrives_as_an_upright_jpeg_without_exif(bot, platform, model):
    parts = await heard(bot, platform, model, File("IMG_1.HEIC", "image/heic", HEIC))
    (url,) = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    data = base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))
    photo = Image.open(io.BytesIO(data))
    assert (photo.format, photo.size, b"SecretCam" in data) == ("JPEG", (64, 96), False)


async def test_a_damaged_file_is_named_with_the_cause(bot, platform, model):
    await bot.start()
    await platform.say(platform.dm(), "", files=[File("a.docx", ANY, docx("Rent is due.")[:300])])
    await bot.settled(1)
    (told,) = platform.texts(platform.dm())
    assert "a.docx" in told
    assert "damaged" in told or "dañado" in told  # the person on Slack speaks Spanish
    assert model.requests == []
