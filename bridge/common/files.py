import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """A path to write to. The file becomes `target`, private to its owner, only once it is all on disk."""
    handle, name = tempfile.mkstemp(prefix=".draft-", dir=target.parent)
    draft = Path(name)
    try:
        with open(handle, "wb") as file:
            yield draft
            os.fsync(file)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
