"""`doctor`."""

import asyncio
import contextlib
import json
import logging
import re
from argparse import Namespace
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from bridge.app.checks import check_database, check_place, platform_checks, within
from bridge.app.model_checks import LOCAL_SECONDS, check_model, check_voice, offered_tools
from bridge.app.network import check_routes, follow_config
from bridge.app.plugins import load_config, load_features, platform_channel
from bridge.common import secrets
from bridge.common.errors import AdminError
from bridge.common.logs import start_logging
from bridge.config.loading import DEFAULT_PATH, is_exposed
from bridge.config.schema import DEFAULT, Config
from bridge.engine.settings import Settings
from channels.checks import Checks, Downloading, Finding, failed, ok, warning
from channels.messages import Chat
from channels.trial import Trial

CHATS_AT_ONCE = 4  # on each platform, to stay within its rate limits

Write = Callable[[str, list[Finding]], None]
Results = list[tuple[str, list[Finding]]]


def doctor(arguments: Namespace) -> None:
    write = _show_as_json if arguments.json else show
    try:
        config = load_config(arguments.config, make_private=False)
        follow_config(config)
    except AdminError as error:
        findings = [failed(line, "") for line in str(error).splitlines()]
        write("config", findings)
        raise AdminError("Mend the config, then run `chatbridge doctor` again for the other checks.") from None
    secrets.remember(config.secrets())
    start_logging("warning")
    live_chat = None if arguments.live is None else _live_chat(config, arguments.live)
    findings = list(_about_config(config, arguments.config or DEFAULT_PATH))
    write("config", findings)
    with quiet_models():
        findings += asyncio.run(_examine(config, arguments.seconds, write))
    if live_chat:
        findings += asyncio.run(_try_live(config, live_chat, arguments.seconds, write))
    if failures := sum(finding.is_failure for finding in findings):
        raise AdminError(f"Failures: {failures}.")
    if not arguments.json:
        print("Nothing failed.")


def show(subject: str, findings: list[Finding]) -> None:
    for finding in findings:
        print(_safe(f"{'FAILED' if finding.is_failure else finding.level:8}{subject}: {finding.text}"), flush=True)
        if finding.remedy:
            print(_safe(f"{'':8}{finding.remedy}"), flush=True)


def _show_as_json(subject: str, findings: list[Finding]) -> None:
    for finding in findings:
        fields = {"subject": subject, **asdict(finding)}
        print(json.dumps({name: _safe(text) for name, text in fields.items()}), flush=True)


@contextlib.contextmanager
def quiet_models() -> Iterator[None]:
    """The findings say what the log would."""
    log = logging.getLogger("bridge.llm.models")
    log.disabled = True
    try:
        yield
    finally:
        log.disabled = False


def _safe(line: str) -> str:
    """It may quote a server."""
    return "".join(character if character.isprintable() else " " for character in secrets.redact(line))


def _about_config(config: Config, file: Path) -> Iterator[Finding]:
    if not file.exists():
        yield warning(f"There is no {file} here, so the defaults apply.", "Run `chatbridge init`, or give --config.")
    else:
        yield ok(f"{file} is valid.")
        if is_exposed(file):
            yield warning("Other users can read it.", f"Run: chmod 600 {file}")
    for key in config.chats:
        if config.specs[platform := key.partition(":")[0]].keys and platform not in config.platforms:
            yield warning(f"[chats] names {key}, but that platform is off.", f"Add [{platform}], or remove the chat.")


async def _examine(config: Config, seconds: float, write: Write) -> list[Finding]:
    async def one(subject: str, check: Awaitable[list[Finding]], limit: float | None = seconds) -> Results:
        if isinstance(check, Downloading):
            limit = max(seconds, LOCAL_SECONDS)
        return [(subject, await within(limit, check))]

    async def model(label: str) -> list[Finding]:
        if not config.has_model:
            return [ok("The bot only relays, so it runs no model.")]
        return await check_model(config, label, await tools, seconds)

    findings, registry, settings = [], load_features(config.plugins).registry, Settings(config)
    async with contextlib.AsyncExitStack() as stack:
        # Importing the SDKs takes seconds, which must not count against any check.
        platforms = {name: checks for name in config.platforms if (checks := platform_checks(config, name))}
        for checks in platforms.values():
            stack.push_async_callback(checks.close)
        work = [one("database", check_database(config.storage, registry.migrations))]
        work.append(one("network", check_routes(config, seconds), seconds + 1))  # its own limit names the proxy
        tools = asyncio.create_task(offered_tools(settings, registry, seconds))
        for label in config.all_models:  # each of its steps has its own limit
            work.append(one("model" if label == DEFAULT else f"models.{label}", model(label), None))
        if voice := config.voice:
            work.append(one("voice", Downloading(check_voice(voice)) if voice.local else check_voice(voice)))
        for check in registry.checks:
            work += [one(subject, found) for subject, found in check(settings)]
        work += [_platform(name, checks, config, seconds) for name, checks in platforms.items()]
        for task in [asyncio.create_task(each) for each in work]:
            for subject, found in await task:
                write(subject, found)
                findings += found
    return findings


async def _platform(name: str, checks: Checks, config: Config, seconds: float) -> Results:
    findings = await within(seconds, checks.explained(checks.check()))
    if findings and findings[0].is_failure:  # without a working token, every chat would only say the same
        return [(name, findings)]
    room = asyncio.Semaphore(CHATS_AT_ONCE)

    async def visit(place: Chat) -> tuple[str, list[Finding]]:
        async with room:
            found = await within(seconds, check_place(checks, place))
            if place.parent in config.mirrored[name] and not any(finding.is_failure for finding in found):
                found = [*found, *await within(seconds, checks.explained(checks.check_mirroring(place)))]
            return place.key, found

    places = [chat for chat in map(Chat.from_key, dict.fromkeys(config.named_chats())) if chat.platform == name]
    return [(name, findings), *await asyncio.gather(*map(visit, places))]


def _live_chat(config: Config, key: str) -> Chat:
    chat = Chat.from_key(key.strip())
    spec = config.specs.get(chat.platform)
    if not (spec and spec.keys) or not re.fullmatch(r"[^\s@#]\S*", chat.id):
        raise AdminError("--live: expected a platform and a chat's id, such as telegram:-100123 or slack:C012AB3CD.")
    if chat.platform not in config.platforms:
        raise AdminError(f"--live: {chat.key} needs a [{chat.platform}] table in the config.")
    return chat


async def _try_live(config: Config, chat: Chat, seconds: float, write: Write) -> list[Finding]:
    findings = []

    def report(finding: Finding) -> None:
        write(f"live {chat.key}", [finding])
        findings.append(finding)

    channel = platform_channel(config, chat.platform)
    try:
        await Trial(channel, chat, report, seconds, pace=config.platforms[chat.platform].pace).run()
    finally:
        await channel.close()
    return findings
