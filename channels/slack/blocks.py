"""What Block Kit's blocks show, as text."""

from contextlib import suppress
from typing import Any

from channels.errors import MALFORMED
from channels.markdown import compose
from channels.slack import markup
from channels.slack.emoji import with_emoji
from channels.slack.markup import Marked, Names, unformatted
from channels.slack.rich_text import RichText, joined
from channels.slack.shapes import Json

# The fields of all other blocks and elements that show something, from top to bottom.
_SHOWN = (
    *("author_name", "title", "rich_text_title", "subtitle", "name", "label", "caption", "hero_image", "text", "body"),
    *("description", "status", "details", "output", "subtext", "fields", "elements", "child_blocks", "tasks"),
    *("sources", "element", "accessory", "actions", "placeholder", "initial_value", "initial_date", "initial_time"),
    *("initial_option", "initial_options", "hint", "title_url", "url"),
)
_WORDLESS = ("divider", "context_actions")


class Blocks:
    """Reads one message's blocks, and collects what is no text."""

    def __init__(self, names: Names, me: str) -> None:
        self._names = names
        self._me = me
        self._rich_text = RichText(names, me)
        self._mrkdwn_mentions_me = False
        self.pictures: list[Json] = []
        self.unread: list[str] = []  # types of blocks

    @property
    def mentions_me(self) -> bool:
        return self._mrkdwn_mentions_me or self._rich_text.mentions_me

    def mrkdwn(self, text: str) -> Marked:
        return markup.from_mrkdwn(self.without_me(text), self._names)

    def without_me(self, text: str) -> str:
        rest = markup.without_mention(text, self._me)
        self._mrkdwn_mentions_me |= rest != text
        return rest

    def read(self, block: Json) -> Marked:
        """One that is unknown or malformed costs the message only itself."""
        kind = str(block.get("type"))
        if kind == "image":
            self.pictures.append(block)
        elif kind not in _WORDLESS:
            with suppress(*MALFORMED):
                if (text := self._text(block)).plain or kind in ("rich_text", "section", "context", "actions"):
                    return text
            self.unread.append(kind)
        return unformatted("")

    def _text(self, part: Any) -> Marked:
        if isinstance(part, list):
            return joined(map(self._text, part))
        if not isinstance(part, dict):
            return unformatted("" if part is None else str(part))
        match part.get("type"):
            case "rich_text":
                return self._rich_text.read(part)
            case "mrkdwn":
                return self.mrkdwn(part["text"])
            case "plain_text":
                text = markup.unescaped(part["text"])
                return unformatted(text if part.get("emoji") is False else with_emoji(text))
            case "markdown":
                return Marked(part["text"].strip(), part["text"].strip())
            case "raw_number":
                return self._text(part.get("text") or part["value"])
            case "header":
                title = self._text(part["text"])
                return Marked(title.plain, compose.styled("**", title.markdown))
            case "table" | "data_table":
                return joined([self._text(part.get("caption")), self._table(part["rows"])])
            case "data_visualization":
                return joined([self._text(part.get("title")), unformatted(_figures(part["chart"]))])
            case "image" if "block_id" in part or "slack_file" in part:
                self.pictures.append(part)
                return unformatted("")
            case "image":  # an icon or a thumbnail beside text
                return unformatted(f"[{part['alt_text']}]" if part.get("alt_text") else "")
            case "button" | "workflow_button":
                label = f"[{self._text(part['text']).plain}]"
                return unformatted(markup.link(label, part["url"]) if part.get("url") else label)
            case "checkboxes" | "radio_buttons":
                chosen = part.get("initial_options") or [part.get("initial_option")]
                lines = [f"{'☑' if each in chosen else '☐'} {self._text(each).plain}" for each in part["options"]]
                return unformatted("\n".join(lines))
            case "layout":
                return self._text([part.get("label"), part["rows"]])
        return joined(self._text(part[field]) for field in _SHOWN if field in part)

    def _table(self, rows: list[list[Any]]) -> Marked:
        cells = [[self._text(cell) for cell in row] for row in rows]
        plain = [_row([cell.plain.replace("|", "\\|") for cell in row]) for row in cells]
        # Prose has its bars escaped already, and code has not.
        source = [[cell.markdown.replace("\\|", "|").replace("|", "\\|") for cell in row] for row in cells]
        width = max(map(len, source))
        header = source[0] + [""] * (width - len(source[0]))
        return Marked("\n".join(plain), "\n".join(map(_row, [header, ["---"] * width, *source[1:]])))


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cells).replace("\n", " ") + " |"


def _figures(chart: Any) -> str:
    """A chart's labels and numbers, whatever its kind."""
    if isinstance(chart, dict):
        return "(" + ", ".join(f"{name}: {_figures(value)}" for name, value in chart.items()) + ")"
    return " ".join(map(_figures, chart)) if isinstance(chart, list) else str(chart)
