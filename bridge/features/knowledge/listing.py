"""Which of a folder's files are documents, and their bytes."""

import os
import stat
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from bridge.api import storable
from bridge.features.knowledge.config import KnowledgeConfig
from bridge.features.knowledge.markup import FORMATS

DOCUMENTS = {*FORMATS, ".pdf", ".txt", ".text", ".csv", ".tsv", ".org", ".tex", ".wiki", ".srt", ".vtt"}
# Keys are kept in such files too, so one that only its owner may read is left out.
OTHER_TEXT = {
    *("", ".json", ".jsonl", ".yaml", ".yml", ".xml", ".eml", ".ics", ".sql", ".sh", ".py", ".rb", ".php"),
    *(".go", ".rs", ".java", ".kt", ".swift", ".c", ".h", ".cpp", ".cs", ".ts", ".lua"),
}
MOST_FILES = 20_000
LARGEST_FILE = 50 << 20
MOST_KINDS_TOLD = 12


class Tree(NamedTuple):
    root: str
    excluded: tuple[str, ...]  # the other folders inside it, which may be for fewer people

    def holds(self, place: str) -> bool:
        path = Path(place)
        return path.is_relative_to(self.root) and not any(map(path.is_relative_to, self.excluded))


class Source(NamedTuple):
    location: str
    size: int
    changed: tuple[int, int]  # copying tools can set the time of modification back, but not that of change
    is_private: bool


class FolderContents(NamedTuple):
    files: dict[str, Source]
    skipped: Counter[str]  # by kind

    @property
    def skipped_kinds(self) -> str:
        kinds = [f"{count} {kind}" for kind, count in self.skipped.most_common(MOST_KINDS_TOLD)]
        more = ", and other kinds" if len(self.skipped) > MOST_KINDS_TOLD else ""
        return f"Skipped: {', '.join(kinds) or 'nothing'}{more}."


def trees(config: KnowledgeConfig) -> dict[str, Tree]:
    roots = {name: os.path.realpath(str(table.folder)) for name, table in config.knowledge_folders.items()}
    return {
        name: Tree(root, tuple(other for other in roots.values() if Path(root) in Path(other).parents))
        for name, root in roots.items()
    }


def list_files(tree: Tree) -> FolderContents:
    """Leaves out hidden names, links to folders, and links to files outside the folder."""
    listing = FolderContents({}, Counter())
    os.scandir(tree.root).close()  # `walk` would pass over this fault
    for parent, folders, names in os.walk(tree.root):
        inner = (name for name in folders if not name.startswith(".") and name != "node_modules")
        folders[:] = [name for name in inner if os.path.join(parent, name) not in tree.excluded]
        if links := sum(os.path.islink(os.path.join(parent, name)) for name in folders):
            listing.skipped["linked folders"] += links
        for name in (name for name in names if not name.startswith(".")):
            place, suffix = os.path.join(parent, name), os.path.splitext(name)[1].lower()
            if suffix not in DOCUMENTS and suffix not in OTHER_TEXT:
                listing.skipped[storable(suffix)] += 1
            elif file := _file_at(place, tree, may_hold_keys=suffix in OTHER_TEXT):
                listing.files[storable(place[len(tree.root) :].replace(os.sep, "/").lstrip("/"))] = file
            else:
                listing.skipped["links or special files"] += 1
        if len(listing.files) > MOST_FILES:
            raise OSError(f"it has more than {MOST_FILES} documents")
    return listing


def _file_at(place: str, tree: Tree, *, may_hold_keys: bool) -> Source | None:
    try:
        if stat.S_ISLNK((status := os.lstat(place)).st_mode):
            if not tree.holds(place := os.path.realpath(place)):
                return None
            status = os.stat(place)
    except OSError:  # removed just now, or a broken link
        return None
    changed, is_private = (status.st_mtime_ns, status.st_ctime_ns), may_hold_keys and not status.st_mode & 0o044
    return Source(place, status.st_size, changed, is_private) if stat.S_ISREG(status.st_mode) else None


def read_file(file: Source) -> bytes:
    if file.is_private:
        raise OSError("it may hold keys, and only its owner may read it")
    if file.size > LARGEST_FILE:
        raise OSError(f"it is larger than {LARGEST_FILE >> 20} MB")
    if os.path.realpath(file.location) != file.location:
        raise OSError("it has been replaced by a link")
    with open(file.location, "rb") as stream:
        return stream.read(file.size)
