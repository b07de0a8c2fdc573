"""From a hub name or a path to a GGUF file on disk."""

import errno
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock
from huggingface_hub.errors import HfHubHTTPError

from bridge.llm.local import LocalModelError
from bridge.llm.local.convert import DESCRIPTION_FILES, USE_GGUF, Conversion

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
QUANTISATIONS = ("q4_k_m", "q5_k_m", "q4_k_s", "q4_0", "q6_k", "q8_0", "q5", "q4", "f16")  # best trade first
PART_NUMBER = re.compile(r"-\d{5}-of-\d{5}")


def gguf_file(source: str) -> Path:
    if source.lower().endswith(".gguf") or not HUB_NAME.fullmatch(source):
        path = Path(source).expanduser()
        if not os.path.isfile(path):
            raise LocalModelError(
                f"There is no model file at {path}. Set [model] local to a GGUF file or a hub name like owner/model."
            )
        return path
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "chatbridge", "models")
    folder = cache / source.replace("/", "--")
    if not any(folder.glob("*.gguf")):
        try:
            _install(source, folder)
        except OSError as error:
            raise LocalModelError(
                f"Cannot write to {cache}: {error.strerror}. Make room there, or set XDG_CACHE_HOME to another folder."
            ) from error
    return min(folder.glob("*.gguf"))


def choose_gguf(files: Sequence[str]) -> list[str]:
    """One quantisation's file, or all of its parts."""

    def rank(name: str) -> tuple[int, int, str]:
        known = (place for place, quantisation in enumerate(QUANTISATIONS) if quantisation in name.lower())
        return next(known, len(QUANTISATIONS)), len(name), name

    models = [name for name in files if name.endswith(".gguf") and "mmproj" not in name.lower()]
    best = PART_NUMBER.sub("", min(models, key=rank, default=""))
    return [best] if best in models else [name for name in models if PART_NUMBER.sub("", name) == best]


def _install(repository: str, folder: Path) -> None:
    """The folder appears in one rename, so a kill leaves only scratch files, which the next start clears."""
    scratch = Path(f"{folder}.partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if any(folder.glob("*.gguf")):
            return
        shutil.rmtree(scratch, ignore_errors=True)
        ready = scratch / "ready"
        ready.mkdir(parents=True)
        try:
            for file in _build(repository, scratch / "download"):
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
                file.rename(ready / file.name)
            shutil.rmtree(folder, ignore_errors=True)
            ready.rename(folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _build(repository: str, folder: Path) -> list[Path]:
    def download(names: Sequence[str]) -> list[Path]:
        with _explaining_hub_errors(repository):
            return [Path(hub.hf_hub_download(repository, name, revision=info.sha, local_dir=folder)) for name in names]

    with _explaining_hub_errors(repository):
        info = hub.model_info(repository, timeout=30)
    files = [sibling.rfilename for sibling in info.siblings or ()]
    if parts := choose_gguf(files):
        return download(parts)
    shards = [name for name in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", name)]
    if not shards:
        raise LocalModelError(f"{repository} has neither GGUF nor safetensors weights. {USE_GGUF}")
    download([name for name in files if name in DESCRIPTION_FILES])
    try:
        conversion = Conversion(folder)  # refuses a model before its weights are downloaded
        return [conversion.write(download(shards))]
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise LocalModelError(f"{repository} cannot be converted: {error}. {USE_GGUF}") from error


@contextmanager
def _explaining_hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub client lets its HTTP library's errors through, and their texts hold URLs
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            advice = "Check the name. For a gated or private model, set HF_TOKEN."
            raise LocalModelError(f"The Hugging Face hub has no public model {repository}. {advice}") from error
        raise LocalModelError(
            f"Cannot download {repository} from the Hugging Face hub ({type(error).__name__}). "
            "Check the connection and start again, or set [model] local to a GGUF file."
        ) from error
