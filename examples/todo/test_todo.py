from chatbridge_testkit.fixtures import bot, model  # noqa: F401
from chatbridge_testkit.model import calls


async def test_the_model_adds_tasks_until_the_list_is_full(bot, model):  # noqa: F811
    await bot.start(todo={"most": 1})
    model.will(calls("add_todo", {"task": "Buy milk"}), calls("add_todo", {"task": "Buy eggs"}), "Only the milk fits.")
    assert await bot.ask("I need milk and eggs") == "Only the milk fits."
    assert model.heard()[-1] == ("tool", "Not added: the list is full, at 1.")

    assert await bot.ask("/todo") == "- Buy milk"
    assert await bot.ask("/todo", person="2") == "Nothing to do."
    await bot.ask("/todo clear")
    assert await bot.ask("/todo") == "Nothing to do."
