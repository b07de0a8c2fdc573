"""The address of a document's published page, and of each heading on it."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, urljoin

from bridge.features.knowledge.config import AnchorStyle
from bridge.features.knowledge.markup import PAGES, Heading, asciidoc, restructured_text

# Docusaurus drops such a number from a name, unless it looks like the start of a date or a version.
ORDER_PREFIX = re.compile(r"^(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s])")
REPEATS = {"github": ("-", 1), "mkdocs": ("_", 1), "asciidoctor": ("_", 2)}  # what numbers one, and from where


class DocsSite(NamedTuple):
    url: str | None = None
    anchors: AnchorStyle | None = None


class PageLinks:
    """Ask it for each heading of one document, in order, since a repeated one gets a number."""

    def __init__(self, site: DocsSite, file: PurePosixPath, fields: Mapping[str, str]) -> None:
        template = site.url or ""
        self._style = (site.anchors or _usual_style(file, template)) if file.suffix.lower() in PAGES else "none"
        self.page = _address(template, file, fields, self._style) if template else ""
        self._anchors_titles = self._style != "asciidoctor" and "{slug}" not in template
        self._repeats: dict[str, int] = {}  # of each anchor that is taken

    def to(self, heading: Heading) -> str:
        if not self.page or self._style == "none":
            return self.page
        anchor = heading.anchor or self._numbered(_anchor(self._style, heading.title))
        self._repeats.setdefault(anchor, 0)
        return f"{self.page}#{quote(anchor)}" if anchor and (heading.level > 1 or self._anchors_titles) else self.page

    def _numbered(self, plain: str) -> str:
        if self._style not in REPEATS:  # Sphinx counts other things too
            return "" if plain in self._repeats else plain
        anchor, (mark, first) = plain, REPEATS[self._style]
        # MkDocs keeps only Latin letters, so it numbers every heading in another script.
        while anchor in self._repeats or (not anchor and self._style == "mkdocs"):
            count = self._repeats.get(plain, 0)
            anchor, self._repeats[plain] = f"{plain}{mark}{first + count}", count + 1
        return anchor


def _usual_style(file: PurePosixPath, template: str) -> AnchorStyle:
    markup = PAGES[file.suffix.lower()]
    if "{path}" in template:
        return "github"
    if markup is restructured_text:
        return "sphinx"
    return "asciidoctor" if markup is asciidoc else "mkdocs" if "{page}" in template else "github"


def _address(template: str, file: PurePosixPath, fields: Mapping[str, str], style: AnchorStyle) -> str:
    """Empty if the site has no such page."""
    before, placeholder, after = re.split(r"[{}]", template)
    stem = file.with_suffix("")
    if placeholder == "path":
        name = str(file)
    elif placeholder == "slug":
        is_hidden = fields.get("draft") == "true" or any(part.startswith("_") for part in file.parts)
        return (
            "" if is_hidden or file.suffix not in (".md", ".mdx") else before + _docusaurus_slug(stem, fields) + after
        )
    elif file.suffix.lower() not in PAGES:
        name, after = str(file), ""
    elif placeholder == "stem":
        name = str(stem)
    else:
        is_index = stem.name in ("index", "_index") or (stem.name == "README" and style != "sphinx")
        name = "".join(f"{part}/" for part in (stem.parent if is_index else stem).parts)
    return before + quote(name) + after


def _docusaurus_slug(stem: PurePosixPath, fields: Mapping[str, str]) -> str:
    keeps_numbers = fields.get("parse_number_prefixes") == "false"
    *folders, name = (part if keeps_numbers else ORDER_PREFIX.sub("", part) for part in stem.parts)
    is_index = stem.name.lower() in ("index", "readme", stem.parent.name.lower())
    slug = fields.get("slug") or ("" if is_index else fields.get("id") or name)
    return urljoin(quote("/".join(["", *folders, ""])), quote(slug)).lstrip("/")


def _anchor(style: AnchorStyle, title: str) -> str:
    title = title.lower()
    if style == "github":
        kept = (each for each in title if each in "_- " or unicodedata.category(each)[0] in "LMN")
        return "".join(kept).replace(" ", "-")
    if style == "asciidoctor":
        return re.sub(r"[ ._-]+", "_", "_" + re.sub(r"[^\w .-]", "", title)).rstrip("_")
    title = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    if style == "mkdocs":
        return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", title).strip())
    return re.sub(r"[^a-z0-9]+", "-", title).lstrip("-0123456789").rstrip("-")
