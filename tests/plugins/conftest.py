import importlib
import shutil
import sys
from pathlib import Path

import pytest

from bridge.app.plugins import FEATURES
from tests.admin.conftest import no_secrets_from_elsewhere  # noqa: F401
from tests.admin.running import command  # noqa: F401
from tests.bot import Bot
from tests.plugins.pigeon import FakePigeon

EXAMPLE = Path(__file__).parents[2] / "examples/todo/chatbridge_todo"


class Packages:
    """A folder on the path, with packages and their metadata as an installer leaves them."""

    def __init__(self, folder):
        self.folder = folder

    def declare(self, name, target, group=FEATURES):
        (info := self.folder / f"chatbridge_{name.replace('-', '_')}-1.dist-info").mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: chatbridge-{name}\nVersion: 1\n")
        with (info / "entry_points.txt").open("a") as file:
            file.write(f"[{group}]\n{name} = {target}\n")
        importlib.invalidate_caches()

    def install(self, name, source=""):
        (self.folder / f"chatbridge_{name}.py").write_text(source)
        self.declare(name, f"chatbridge_{name}:setup")

    def install_setup(self, name, setup):
        self.install(name)
        importlib.import_module(f"chatbridge_{name}").setup = setup

    def install_example(self):
        """Returns its folder of migrations."""
        shutil.copytree(EXAMPLE, self.folder / EXAMPLE.name)
        self.declare("todo", "chatbridge_todo:setup")
        return self.folder / EXAMPLE.name / "migrations"


@pytest.fixture(autouse=True)
def commands_leave_the_log_alone(monkeypatch):
    """They run in this process, and would print the bot's lines among their own."""
    for module in ("launch", "doctor"):
        monkeypatch.setattr(f"bridge.cli.{module}.start_logging", lambda *_: None)


@pytest.fixture
def packages(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(folder)
    yield Packages(folder)
    for path in folder.iterdir():
        sys.modules.pop(path.stem, None)


@pytest.fixture(params=["sqlite", "postgres"])
def either_database(request, bot):
    bot.configure(
        storage={"url": request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None}
    )


@pytest.fixture
async def bot(tmp_path, model, storage):
    """On no platform, and not yet started."""
    bot = Bot(tmp_path, model)
    bot.configure(storage=storage)
    yield bot
    await bot.stop()


@pytest.fixture
async def platform():
    async with FakePigeon() as fake:
        yield fake
