"""A router that fails keeps no message out."""

import pytest

from tests.plugins.test_faults import assert_unharmed, fail, start_with


@pytest.mark.parametrize("method", ["conversation", "has_assistant", "carry", "other_chats"])
async def test_a_router_that_raises(bot, packages, model, caplog, method):
    class Router:
        def conversation(self, _):
            return "joined"

        def has_assistant(self, _):
            return True

        async def other_chats(self, *_):
            return []

        async def carry(self, context):
            return context.event, []

    setattr(Router, method, fail)
    await start_with(bot, packages, "routers", Router())
    await assert_unharmed(bot, model)
    assert "out of order" in caplog.text
