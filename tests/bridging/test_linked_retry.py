"""/retry from a linked account, whose platform cannot fetch the other's files."""

import itertools

import pytest

from chatbridge_testkit.model import last_user_text
from chatbridge_testkit.platform import File
from tests.bridging.test_linking import code_from, reply_to


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(range(3), 2)))
async def test_the_stored_file_is_used(bridge, sides, model, first, second):
    await bridge.start()
    await reply_to(sides[second], await code_from(sides[first]))
    await bridge.settled(2)
    await sides[first].say(sides[first].dm(), "read it", files=[File("list.txt", "text/plain", b"Eggs and flour")])
    await bridge.settled(3)
    await reply_to(sides[second], "/retry")
    await bridge.settled(4)
    assert bridge.endings() == ["answered", "answered"]
    assert "Eggs and flour" in last_user_text(model.requests[-1])
