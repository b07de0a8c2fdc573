import json
import re
import subprocess
import sys

import pytest

PROGRAM = r"""
import logging, sys, pydantic
from bridge.common import logs, secrets
logs.start_logging("info", sys.argv[1])
secrets.remember(['sec"ret-key'])
log = logging.getLogger("bridge.example")
log.debug("hidden")
logs.current_turn.set("abc123")
log.warning("Ignored %s with %s", 'Иван"\nlevel=error msg=forged\u2028\x1b[2J\x85', 'sec"ret-key')
try:
    pydantic.TypeAdapter(int).validate_python("private " + "words")
except ValueError:
    log.exception("failed")
"""
PAIR = r'(\w+)=("(?:[^"\\]|\\.)*"|\S+)'


def pairs(line):
    return {key: json.loads(value) if value[0] == '"' else value for key, value in re.findall(PAIR, line)}


@pytest.mark.parametrize(("format", "read"), [("text", pairs), ("json", json.loads)])
def test_each_record_is_one_line_of_fields_with_no_secret_or_refused_value(format, read):
    output = subprocess.run([sys.executable, "-c", PROGRAM, format], capture_output=True, check=True).stderr.decode()
    assert all(line.isprintable() for line in output.split("\n"))
    warning, failure = map(read, output.splitlines())
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", warning.pop("time"))
    message = 'Ignored Иван"\nlevel=error msg=forged\u2028\x1b[2J\x85 with [hidden]'
    assert warning == {"level": "warning", "logger": "bridge.example", "turn": "abc123", "msg": message}
    assert "ValidationError" in failure["error"]
    assert "private words" not in failure["error"]


async def test_a_real_process_logs_the_turn_and_none_of_its_text(bot, platform):
    await bot.spawn(log={"level": "debug"})
    await platform.say(platform.dm(), "zebra crossing")
    await bot.settled(1)
    assert bot.rows("SELECT id FROM turns")[0][0] in {pairs(line).get("turn") for line in bot.log.splitlines()}
    assert "zebra" not in bot.log
