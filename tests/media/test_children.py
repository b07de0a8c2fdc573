"""What a child process inherits."""

import json

from bridge.common.children import python_child


async def test_a_models_child_gets_its_hub_and_proxy_and_none_of_the_bots_secrets(tmp_path, monkeypatch):
    (tmp_path / "shows_environment.py").write_text("import json, os; print(json.dumps(dict(os.environ)))")
    needed = {"PYTHONPATH": str(tmp_path), "HF_HOME": str(tmp_path), "https_proxy": "http://127.0.0.1:1"}
    for name, value in (needed | {"CHATBRIDGE_TELEGRAM_TOKEN": "walrus", "MAIL_KEY": "walrus"}).items():
        monkeypatch.setenv(name, value)
    async with python_child("shows_environment") as child:
        output, _ = await child.communicate()
    assert needed.items() <= json.loads(output).items()
    assert b"walrus" not in output
