import base64

from bridge.llm.request import PICTURE_PIECE
from chatbridge_testkit.platform import File
from tests.fakes.fixtures import only
from tests.media.samples import png


@only("discord")
async def test_pictures_of_several_pieces_reach_the_model_whole_and_in_order(bot, platform, model):
    pictures = [png(650), png(601)]
    assert all(len(data) > PICTURE_PIECE for data in pictures)
    await bot.start()
    await platform.say(platform.dm(), "Compare", files=[File("a.png", "image/png", data, "image") for data in pictures])
    await bot.settled(1)
    urls = [part["image_url"]["url"] for part in model.heard()[-1][1] if part["type"] == "image_url"]
    assert urls == [f"data:image/png;base64,{base64.b64encode(data).decode()}" for data in pictures]
