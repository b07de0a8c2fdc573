"""How Slack reads, refuses and pages content."""

import html
import re

from aiohttp import web

PING = re.compile(r"<(@\w|!(channel|here|everyone|subteam))")


class Refusal(Exception):
    pass


def require(condition, error):
    if not condition:
        raise Refusal(error)
    return condition


def unescape(text):
    return re.sub("&(lt|gt|amp);", lambda entity: html.unescape(entity[0]), text)


def rate_limited(seconds):
    return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": str(seconds)})


def paged(name, items, arguments):
    start = int(arguments.get("cursor", "at:0").removeprefix("at:"))
    end = start + int(arguments.get("limit", 100))
    return {name: items[start:end], "response_metadata": {"next_cursor": f"at:{end}" if items[end:] else ""}}


def read_content(arguments, longest_text):
    """What people see, whether it pings, and its buttons."""
    text, blocks = arguments.get("text", ""), arguments.get("blocks", [])
    if "markdown_text" in arguments:
        require(not text and not blocks, "markdown_text_conflict")
        blocks = [{"type": "markdown", "text": arguments["markdown_text"]}]
    require(len(text) <= longest_text and len(blocks) <= 50, "msg_too_long")
    parts, parsed, buttons = [], text, {}
    for block in blocks:
        if block["type"] == "markdown":
            require(len(block["text"]) <= 12_000, "msg_too_long")
            parts.append(unescape(re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", block["text"])))
            parsed += block["text"]
        elif block["type"] == "rich_text":
            parts += [run["text"] for section in block["elements"] for run in section["elements"]]
        else:
            require(block["type"] == "actions" and 0 < len(block["elements"]) <= 25, "invalid_blocks")
            buttons = {button["text"]["text"]: button["value"] for button in block["elements"]}
            require(all(0 < len(label) <= 75 for label in buttons), "invalid_blocks")
    shown = "\n".join(parts) if blocks else unescape(text)
    require(shown.strip(), "no_text")
    return shown, bool(PING.search(parsed)), buttons
