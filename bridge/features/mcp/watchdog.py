"""Runs a command, and ends it and its descendants when the bot is gone, even by kill -9.

It is started as the leader of a process group, with the bot as the only reader of its standard error.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 2


def end_with_bot() -> None:
    watch = select.poll()
    watch.register(sys.stderr, select.POLLERR | select.POLLHUP)
    watch.poll()
    os.killpg(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


def main(command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # unlike SIG_IGN, a handler is not inherited
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        hint = " (command is the program alone; the rest goes in args)" if " " in command[0] else ""
        sys.exit(f"cannot run {command[0].split()[0]}: {error.strerror}{hint}")
    os.close(0)
    os.close(1)
    threading.Thread(target=end_with_bot, daemon=True).start()
    if status := server.wait():
        with contextlib.suppress(OSError):
            print(f"exit status {status}", file=sys.stderr, flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
