import base64
import random

from bridge.agent.request import PICTURE_PIECE
from tests.fakes.fixtures import only
from tests.fakes.platform import File


@only("discord")
async def test_pictures_of_several_pieces_reach_the_model_whole_and_in_order(bot, platform, model):
    pictures = [b"\x89PNG\r\n\x1a\n" + random.Random(n).randbytes(n * PICTURE_PIECE + n) for n in (2, 1)]
    await bot.start()
    await platform.say(platform.dm(), "Compare", files=[File("a.png", "image/png", data, "image") for data in pictures])
    await bot.settled(1)
    urls = [part["image_url"]["url"] for part in model.heard()[-1][1] if part["type"] == "image_url"]
    assert urls == [f"data:image/png;base64,{base64.b64encode(data).decode()}" for data in pictures]
