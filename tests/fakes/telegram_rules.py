"""What the Bot API refuses in a message's content."""

import re

ENTITY_TYPES = {
    *("bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link", "text_mention"),
    *("blockquote", "expandable_blockquote"),
}
USERNAME = re.compile(r"(?<!\w)@\w{4,32}", re.ASCII)
ENTITY_LIMIT = 100


class Refusal(Exception):
    def __init__(self, description, status=400, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description, "parameters": parameters}


def require(condition, complaint):
    if not condition:
        raise Refusal(f"Bad Request: {complaint}")


def units(text):
    return len(text.encode("utf-16-le")) // 2


def read_content(fields):
    """The text that a request shows, and whether it would notify someone."""
    assert "parse_mode" not in fields, "this server reads entities only"
    if rich := fields.get("rich_message"):
        return _read_rich(rich)
    if "document" in fields:
        text, entities, limit = fields.get("caption", ""), fields.get("caption_entities", []), 1024
    else:
        text, entities, limit = fields.get("text", ""), fields.get("entities", []), 4096
        require(text.strip() or "draft_id" in fields, "message text is empty")
    require(len(text) <= limit, "message is too long")
    for entity in entities:
        require(entity["type"] in ENTITY_TYPES, "can't parse entities: unsupported type")
        require(0 <= entity["offset"] < entity["offset"] + entity["length"] <= units(text), "can't parse entities")
        require(entity["type"] != "text_link" or re.match(r"\w+:\S+$", entity["url"]), "entity URL is invalid")
    require(sum(len(entity.get("url", "")) for entity in entities) < 9500, "ENTITIES_TOO_LONG")
    return text, _pings(text, entities[:ENTITY_LIMIT])


def read_buttons(fields):
    rows = fields.get("reply_markup", {}).get("inline_keyboard", [])
    buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
    require(all(1 <= len(data.encode()) <= 64 for data in buttons.values()), "BUTTON_DATA_INVALID")
    return buttons


def _pings(text, entities):
    if any(entity["type"] == "text_mention" or entity.get("url", "").startswith("tg://user") for entity in entities):
        return True
    code = [range(e["offset"], e["offset"] + e["length"]) for e in entities if e["type"] in ("code", "pre")]
    starts = (units(text[: name.start()]) for name in USERNAME.finditer(text))
    return any(all(start not in span for span in code) for start in starts)


def _read_rich(rich):
    forms = [rich[form] for form in ("markdown", "html", "blocks") if form in rich]
    require(len(forms) == 1, "exactly one of markdown, html and blocks must be given")
    text = _strings(forms[0])
    require(text.strip(), "rich message is empty")
    require(len(text) <= 32768, "rich message is too long")
    return text, bool(USERNAME.search(text)) and not rich.get("skip_entity_detection")


def _strings(node):
    if isinstance(node, dict):
        return _strings([value for key, value in node.items() if key not in ("type", "url", "align", "valign")])
    if isinstance(node, list):
        return "".join(map(_strings, node))
    return node if isinstance(node, str) else ""
