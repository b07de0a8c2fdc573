"""Reads bubbles as each platform would, refusing invalid ones. It shares no logic with the renderers."""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

import pyromark
import regex

from channels.bubbles import Renderer, split
from channels.discord import render as discord
from channels.messages import Bubble
from channels.slack import render as slack
from channels.telegram.render import TelegramRenderer

GFM = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
INVISIBLE = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]")
WEB_ADDRESS = re.compile(r"(?i)https?://[^\s/]+\.\S+")


def visible(text):
    return INVISIBLE.sub("", text)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def covered(bubble, entity):
    start = 2 * entity["offset"]
    return bubble.text.encode("utf-16-le")[start : start + 2 * entity["length"]].decode("utf-16-le")


def read_markdown(source):
    """The text and the link targets that a GFM reader shows, with raw HTML as text."""
    texts, targets = [], []
    for event in pyromark.events(source, options=GFM):
        match event:
            case {"Text": text} | {"Code": text} | {"Html": text} | {"InlineHtml": text}:
                texts.append(text)
            case {"Start": {"Link": link} | {"Image": link}}:
                targets.append(link["dest_url"])
            case "SoftBreak" | "HardBreak" | {"End": "Paragraph" | "Item" | "TableCell"}:
                texts.append("\n")
    return "".join(texts), targets


def read_telegram(bubble):
    entities = bubble.extra.get("entities", [])
    assert bubble.extra == ({"entities": entities} if entities else {})
    assert max(units(bubble.text), units(bubble.plain or "")) <= 4096
    assert len(entities) <= 100
    assert sum(len(entity.get("url", "")) for entity in entities) <= 9000
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        assert 0 <= start < end <= units(bubble.text)
        assert covered(bubble, entity)
        if entity["type"] == "text_link":
            assert WEB_ADDRESS.fullmatch(entity["url"])
        overlapping = [
            e for e in entities if e is not entity and start < e["offset"] + e["length"] and e["offset"] < end
        ]
        if entity["type"] in ("code", "pre"):
            assert all(other["type"] == "blockquote" for other in overlapping)
        assert all(other["type"] != entity["type"] for other in overlapping)
    return bubble.text, [entity["url"] for entity in entities if "url" in entity]


def read_rich(bubble):
    texts, targets, kinds = [], [], Counter()

    def walk(node, depth):
        assert depth <= 16
        if isinstance(node, str):
            texts.append(node)
        elif isinstance(node, list):
            for child in node:
                walk(child, depth)
        else:
            targets.extend([node["url"]] if "url" in node else [])
            kinds["blocks"] += sum(len(node.get(key, ())) for key in ("blocks", "items", "cells"))
            assert all(len(row) <= 20 for row in node.get("cells", ()))
            assert [] not in node.values()
            for key in {"blocks", "items", "cells", "text"} & node.keys():
                walk(node[key], depth + (key != "items"))
            if node.get("type") in ("paragraph", "heading", "pre") or "align" in node:
                texts.append("\n")

    assert units(bubble.plain) <= 4096
    walk(bubble.extra["rich_message"], 0)
    assert kinds["blocks"] <= 500
    return "".join(texts), targets


# Discord tries its rules in this order at each position, and knows nothing of CommonMark's flanking rules.
DISCORD_RULES = re.compile(
    r"""
      \\(?P<escaped>[^0-9A-Za-z\s])
    | ```(?:[\w+.-]+\n)?(?P<fenced>[\s\S]+?)```
    | (?P<ticks>`+)(?P<code>[\s\S]*?[^`])(?P=ticks)(?!`)
    | <(?P<bracketed>https?://[^\s>]+)>
    | (?P<url>https?://[^\s<]+[^<.,:;"')\]\s])
    | \[(?P<label>(?:\\.|\[[^\]]*\]|[^\[\]])*)\]\((?P<target>https?://[^\s)]+)\)
    | \*\*(?P<bold>(?:\\[\s\S]|[^\\])+?)\*\*(?!\*)
    | \*(?=\S)(?P<italic>(?:\*\*|\\[\s\S]|[^*\\])+?)\*(?!\*)
    | _(?P<underscored>(?:\\[\s\S]|[^\\])+?)_(?![A-Za-z0-9_])
    | ~~(?P<struck>[\s\S]+?)~~
    | \|\|(?P<spoiler>[\s\S]+?)\|\|
    | (?P<margin>^(?:>\ )?\ *(?:-\ |\d+\.\ )*(?:\#{1,3}\ )?(?<=\ ))
    """,
    re.VERBOSE | re.MULTILINE,
)


def read_discord_markup(source, targets):
    def shown(found):
        if found["target"]:
            targets.append(found["target"])
            return read_discord_markup("\0" + found["label"], targets)[1:]
        if found.lastgroup in ("escaped", "fenced", "code", "bracketed", "url"):
            return found[found.lastgroup]
        return "" if found["margin"] else read_discord_markup("\0" + found[found.lastgroup], targets)[1:]

    return DISCORD_RULES.sub(shown, source)


def read_discord(bubble):
    assert not bubble.extra
    assert max(len(bubble.text), len(discord.literal(bubble.plain))) <= 2000
    targets = []
    return read_discord_markup(bubble.text, targets), targets


def read_slack(bubble):
    assert not bubble.extra
    for wire in (bubble.text, slack.literal(bubble.plain)):
        assert len(wire) <= 12_000
        assert not re.search("<(!channel|!here|!everyone|!subteam|@U)", wire)
    page = pyromark.html(bubble.text, options=GFM)
    assert len(re.findall(r"<(?:h\d|hr|table|pre)\b", page)) <= 50
    assert page.count("<tr>") <= 100
    assert not any("Html" in event or "InlineHtml" in event for event in pyromark.events(bubble.text, options=GFM))
    return read_markdown(bubble.text)


@dataclass(frozen=True)
class Platform:
    renderer: Renderer
    reader: Callable[[Bubble], tuple[str, list[str]]]

    def read(self, bubble):
        assert visible(bubble.text)
        assert visible(bubble.unformatted().text)
        assert bubble.plain is not None or not bubble.extra
        json.dumps([bubble.text, bubble.extra, bubble.plain], ensure_ascii=False).encode()
        return self.reader(bubble)

    def split(self, text, whole=True, most=5):
        return split(text, self.renderer, whole=whole, most=most)

    def shown(self, text, whole=True, most=5):
        return [self.read(bubble)[0].strip() for bubble in self.split(text, whole, most)]

    def assert_loses_nothing(self, source):
        """Every character and link target that GFM would show is in the bubbles, and in their plain forms."""
        text, targets = read_markdown(source)
        bubbles = self.split(source)
        assert bool(bubbles) == bool(visible(source))
        readings = [self.read(bubble) for bubble in bubbles]
        formatted = "".join(text for text, _ in readings) + "".join(url for _, urls in readings for url in urls)
        # Beyond GFM: bars make spoilers, `<br>` breaks a cell, and emphasis works next to CJK punctuation.
        expected = re.sub(r"\||<br>" if source.isascii() else r"\||<br>|[*~]", "", visible(text))
        for result in (visible(formatted), visible("".join(bubble.unformatted().text for bubble in bubbles))):
            assert not Counter(expected) - Counter(result)
            if "<table>" not in pyromark.html(source, options=GFM):  # a table is reordered when it becomes a list
                remaining = iter(result)
                assert all(character in remaining for character in expected)
            for target in targets:
                assert visible(unquote(target.removeprefix("mailto:"))) in visible(unquote(result))


TELEGRAM = Platform(TelegramRenderer(), read_telegram)
RICH = Platform(TelegramRenderer(rich=True), read_rich)
DISCORD = Platform(discord.DiscordRenderer(), read_discord)
SLACK = Platform(slack.SlackRenderer(), read_slack)
PLATFORMS = {"telegram": TELEGRAM, "rich": RICH, "discord": DISCORD, "slack": SLACK}
