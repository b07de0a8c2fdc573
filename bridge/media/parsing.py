"""What the parsers in child processes share. It imports little, since each file pays for their start."""

import sys
from collections.abc import Callable
from typing import Literal

Reason = Literal["unsupported", "encrypted", "no_text", "damaged", "too_complex", "too_slow", "too_many_pixels"]


class Unreadable(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


def serve(parse: Callable[..., bytes]) -> None:
    """Prints a line with the reason for a refusal, or an empty line and the result."""
    megabytes, seconds, size = map(int, sys.argv[1:4])
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))  # holds even if the engine is killed
    try:
        answer = b"\n" + parse(sys.stdin.buffer.read(size), *sys.argv[4:])
    except Unreadable as error:
        answer = error.reason.encode()
    except (MemoryError, RecursionError):
        answer = b"too_complex"
    sys.stdout.buffer.write(answer)
