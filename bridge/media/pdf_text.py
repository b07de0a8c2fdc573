"""A child process: reads a PDF from standard input and prints its text as JSON, or null if it is locked."""

import io
import json
import sys

from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

MOST_MEMORY = 1 << 30


def extract(data: bytes, chars: int) -> str | None:
    text = ""
    try:
        for page in PdfReader(io.BytesIO(data)).pages:
            text = f"{text}\n\n{page.extract_text()}".strip()
            if len(text) >= chars:
                break
    except (FileNotDecryptedError, DependencyError):  # the dependency is the one that decrypts AES
        return None
    # A font's character map can yield lone surrogates, which cannot be stored.
    return text[:chars].encode(errors="replace").decode()


if __name__ == "__main__":
    chars, seconds = map(int, sys.argv[1:])
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))  # holds even if the engine is killed
    print(json.dumps(extract(sys.stdin.buffer.read(), chars)))
