import subprocess
import sys
import tomllib
from pathlib import Path


def run(option):
    return subprocess.run([sys.executable, "-X", "importtime", "-m", "bridge", option], capture_output=True, text=True)


def test_the_version_is_the_packages():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    assert run("--version").stdout == f"chatbridge {project['version']}\n"


def test_help_imports_nothing_slow():
    result = run("--help")
    assert "--version" in result.stdout
    assert not any(name in result.stderr for name in ("importlib.metadata", "pydantic", "aiohttp"))
