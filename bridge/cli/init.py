"""`init`. It waits for the keyboard outside the event loop, so that Ctrl-C works at once."""

import asyncio
import contextlib
import json
import os
import re
import shlex
from argparse import Namespace
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.app.checks import check_place, platform_checks, within
from bridge.app.model_checks import check_model, offered_tools
from bridge.app.network import check_routes, follow_config
from bridge.app.plugins import PLATFORMS, installed, load_features, schema_for, validated
from bridge.app.running import http_session
from bridge.cli.asking import Keys, ask, ask_secret, choose
from bridge.cli.doctor import quiet_models, show
from bridge.cli.model_menu import ModelMenu
from bridge.common import secrets
from bridge.common.errors import AdminError
from bridge.common.files import written_whole
from bridge.config.loading import DEFAULT_PATH, secret_keys
from bridge.config.schema import DEFAULT, Config
from bridge.engine.commands.timezone import zone_named
from bridge.engine.hooks.registry import Offer
from bridge.engine.settings import Settings
from bridge.llm.listing import is_blind, served_window
from bridge.llm.providers import is_hosted
from channels.built_in import SPECS
from channels.checks import Finding, failed
from channels.messages import Chat

Check = Callable[[Config], Coroutine[Any, Any, list[Finding]]]
Load = Callable[[Keys], Config]

HEADER = """\
# The settings of chatbridge. Keep this file private. docs/configuration.md lists every key.
# A running bot takes up most edits by itself. `chatbridge doctor` checks them.

[assistant]
# prompt = "You are the assistant of a small team. Be brief."
# language = "en"  # of the bot's own notices: en, zh, es or ru
timezone = "{zone}"  # of times and reminders, for people who have not chosen their own

"""
MODEL = "# docs/models.md has the providers. With no base_url and name, a very small embedded model runs.\n"
ROOM = "rooms.main"
ACCESS = """\
# Ids of people and chats that may use the bot, or ["*"] for everyone. Others can ask an admin to pair them.
allow = {allow}
# Ids of admins. While there is none, the start prints a code with which you claim the bot.
admins = []
"""


def init(arguments: Namespace) -> None:
    file: Path = arguments.config or DEFAULT_PATH
    if file.is_dir() or not os.access(file.absolute().parent, os.W_OK):
        raise AdminError(f"Cannot write {file}. Name a file in a folder that exists and is yours.")
    built_in = [spec.name for spec in SPECS if spec.keys]
    given: dict[str, Keys] = {
        name: {"api_url": url} if (url := getattr(arguments, f"{name}_api_url")) else {} for name in built_in
    }
    network: dict[str, Keys] = {"network": {"proxy": arguments.proxy}} if arguments.proxy else {}
    # No answer could mend a bad option or variable, so they are checked first.
    follow_config(validated({"model": {}, **given, **network}, file.parent))
    may_replace = _may_replace(file)
    wizard = Wizard(file.absolute().parent, arguments.seconds)
    model = wizard.model()
    tables = {} if model is None else {"model": model}
    for name in (platforms := _choose_platforms([*built_in, *sorted(installed(PLATFORMS))], needed=model is None)):
        tables[name] = wizard.platform(name, given.get(name, {}))
    tables |= network
    if model is None:
        header, joined = HEADER.format(zone="UTC"), wizard.room(tables)
        tables[ROOM] = {"chats": joined, "assistant": False}
    else:
        header, joined = HEADER.format(zone=_choose_zone()) + MODEL, []
        for offer in load_features(()).registry.offers:
            if keys := wizard.offer(offer):
                tables[offer.table] = keys
    texts = (_table(name, keys) + (_access(name, joined) if name in platforms else "") for name, keys in tables.items())
    if not may_replace:
        _may_replace(file)  # it may have appeared meanwhile
    try:
        with written_whole(file.resolve()) as draft:
            draft.write_text(header + "\n".join(texts), "utf-8")
    except OSError as error:
        raise AdminError(f"Cannot write {file}: {error.strerror}") from None
    option = f" -c {shlex.quote(str(file))}" if arguments.config else ""
    print(f"\nWrote {file}, which only you can read. Start the bot with: chatbridge run{option}")
    wizard.show_next_steps()
    if platforms:
        print("The first start prints a claim code. To become the admin, send the bot that line in a private chat.")


class Wizard:
    def __init__(self, folder: Path, seconds: float) -> None:
        self._folder, self._seconds = folder, seconds
        self._next_steps: dict[str, str | None] = {}

    def show_next_steps(self) -> None:
        for step in filter(None, self._next_steps.values()):
            print(step)

    def model(self) -> Keys | None:
        """None for a plain bridge."""
        served: Keys = {}

        async def check(config: Config) -> list[Finding]:
            served.clear()
            if not (url := config.model.base_url):
                return []
            tools = await offered_tools(Settings(config), load_features(config.plugins).registry, self._seconds)
            with quiet_models():
                findings = await within(None, check_model(config, DEFAULT, tools, self._seconds))
            if not (is_hosted(url) or findings[0].is_failure):
                async with http_session() as http:
                    if window := await served_window(http, config.model, self._seconds):
                        served["context_tokens"] = window
                    if await is_blind(http, config.model, self._seconds):
                        served["vision"] = False
            return findings

        menu = ModelMenu(lambda keys: self._load("model", keys), self._seconds)
        keys = self._until_right("model", menu.ask, check)
        for key, value in served.items():
            print(f"Saving {key} = {json.dumps(value)}, as the server says. If that changes, change it here too.")
        return None if menu.declined else keys | served

    def platform(self, name: str, keys: Keys) -> Keys:
        spec = schema_for([name]).specs[name]
        print(f"\n{spec.guide}")
        secret, fields = secret_keys(spec.keys), spec.keys.model_fields if spec.keys else {}
        required = [key for key, field in fields.items() if field.is_required()]
        optional = [key for key in secret if key not in required]
        # Nothing can be checked until every key without a default is there.
        for step in filter(None, [required + optional[:1], *([key] for key in optional[1:])]):
            keys = self._keys(name, step, secret, keys)
        return keys

    def room(self, tables: dict[str, Keys]) -> list[str]:
        """The keys of the chats to join."""
        print("\nAdd the bot to each chat that it is to join. Everyone who writes in one will be relayed.")
        self.show_next_steps()
        self._next_steps.clear()
        print("docs/guides/plain-bridge.md says where to find their ids.")
        question = "Two or more chats, such as telegram:-1001234567890 discord:456 slack:C012AB3CD: "

        def ask_keys() -> Keys:
            return {"chats": re.findall(r"""[^\s,;"'\[\]]+""", ask(question))}

        async def check(config: Config) -> list[Finding]:
            findings = []
            for chat in map(Chat.from_key, config.joined_chats()["room:main"]):
                if checks := platform_checks(config, chat.platform):
                    found = await within(self._seconds, check_place(checks, chat))
                    await checks.close()
                    findings += [replace(each, text=f"{chat.key}: {each.text}") for each in found]
            return findings

        def load(keys: Keys) -> Config:
            chats = validated(tables | {"rooms": {"main": keys}}, self._folder).joined_chats()["room:main"]
            # A name in place of an id shows only in the allow lists.
            admitting = {name: table | _admitted(name, chats) for name, table in tables.items()}
            return validated(admitting | {"rooms": {"main": keys}}, self._folder)

        return list(self._until_right(ROOM, ask_keys, check, load)["chats"])

    def offer(self, offer: Offer) -> Keys:
        """Nothing if it is declined, be it in place of a second try."""
        secret = secret_keys(dict(load_features(()).tables)[offer.table])

        def ask_keys() -> Keys:
            choice = _choose_one(offer)
            return {offer.key: choice} | _ask_for(offer.table, offer.choices[choice], secret) if choice else {}

        async def check(config: Config) -> list[Finding]:
            return await within(self._seconds, offer.check(Settings(config)))

        return self._until_right(offer.table, ask_keys, check)

    def _keys(self, name: str, wanted: list[str], secret: list[str], so_far: Keys) -> Keys:
        def ask_keys() -> Keys:
            return so_far | _ask_for(name, wanted, secret)

        async def check(config: Config) -> list[Finding]:
            if not (checks := platform_checks(config, name)):
                return []
            try:
                return await within(self._seconds, checks.explained(checks.check_key(wanted[-1])))
            finally:
                self._next_steps[name] = checks.next_step
                await checks.close()

        return self._until_right(name, ask_keys, check)

    def _until_right(self, name: str, ask_keys: Callable[[], Keys], check: Check, load: Load | None = None) -> Keys:
        keys = ask_keys()
        while True:
            try:
                config = load(keys) if load else self._load(name, keys)
            except AdminError as error:
                show(name, [failed(line, "") for line in str(error).splitlines()])
                keys = ask_keys()
                continue
            findings = asyncio.run(check(config))
            show(name, findings)
            if not any(finding.is_failure for finding in findings):
                return keys
            routes = asyncio.run(check_routes(config, self._seconds))
            show("network", [finding for finding in routes if finding.is_failure])
            choice = choose("[t]ype it again, [c]heck again, or [k]eep it as it is? [t] ", "tck")
            if choice == "k":
                return keys
            if choice == "t":
                keys = ask_keys()

    def _load(self, name: str, keys: Keys) -> Config:
        config = validated({name: keys}, self._folder)
        secrets.remember(config.secrets())
        return config


def _ask_for(table: str, wanted: Sequence[str], secret: list[str]) -> Keys:
    answers = (ask_secret(table, key) if key in secret else {key: ask(f"{key}: ")} for key in wanted)
    return {key: value for answer in answers for key, value in answer.items()}


def _choose_one(offer: Offer) -> str | None:
    with contextlib.suppress(AdminError):  # piped answers may have ended
        while answer := ask(f"\n{offer.question} One of {', '.join(offer.choices)}. (Enter for none) ").lower():
            if answer in offer.choices:
                return answer
            print("Name one of those.")
    return None


def _may_replace(file: Path) -> bool:
    if not os.path.lexists(file):
        return False
    if ask(f"{file} exists. Replace it? [y/N] ").lower() not in ("y", "yes"):
        raise AdminError(f"{file} is left as it was. To write another file, give --config.")
    return True


def _choose_platforms(known: list[str], *, needed: bool) -> list[str]:
    question = f"\nWhich of {', '.join(known)}? {'' if needed else '(Enter for this terminal only) '}"
    while True:
        names = set(typed := re.findall(r"\w[\w-]*", ask(question).lower())) - {"and"}
        if names <= set(known) and (names or not needed):
            return [name for name in dict.fromkeys(typed) if name in known]
        print("Name one or more of those.")


def _choose_zone() -> str:
    """Piped answers may end before this question."""
    with contextlib.suppress(AdminError):
        while answer := ask("\nYour time zone, such as Europe/Madrid or New York? (Enter for UTC) "):
            if zone := zone_named(answer):
                return zone
            print("That is no time zone's name or city.")
    return "UTC"


def _table(name: str, keys: Keys) -> str:
    lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
    return f"[{name}]\n{lines}"


def _admitted(platform: str, chats: Sequence[str]) -> Keys:
    ids = [key.partition(":")[2] for key in chats if key.partition(":")[0] == platform]
    return {"allow": ids} if ids else {}


def _access(platform: str, chats: Sequence[str]) -> str:
    return ACCESS.format(allow=json.dumps(_admitted(platform, chats).get("allow", []), ensure_ascii=False))
