"""The child process: fetches the model, reports its port or an error as a line of JSON, and serves."""

import json
import os
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import xllamacpp

from bridge.llm.local import LocalModelError
from bridge.llm.local.fetch import gguf_file

MOST_REPLY_TOKENS = 1024


def start(model: Path, context_tokens: int, port: int, api_key: str) -> xllamacpp.Server:
    params = xllamacpp.CommonParams()
    params.model.path = str(model)
    params.port = port
    params.api_keys = [api_key]
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = 1  # errors only
    params.cache_ram_mib = 256
    params.n_ctx = context_tokens
    params.n_predict = MOST_REPLY_TOKENS
    params.sampling.temp = 0.0  # a small model loses track of who said what even at 0.2
    # The threads wait for each other by spinning, so more of them than free cores is far slower than fewer.
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(max(cpus // 2, 1), 8)
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise LocalModelError(
            f"llama.cpp cannot load {model}. Check that it is a complete GGUF chat model that fits in memory."
        ) from error


def exit_with_parent() -> None:
    """Standard input ends when the engine does, even if it is killed."""
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    source, context_tokens, port = sys.argv[1:]
    api_key = input()
    watcher = threading.Thread(target=exit_with_parent, daemon=True)
    watcher.start()
    try:
        server = start(gguf_file(source), int(context_tokens), int(port), api_key)
    except LocalModelError as error:
        print(json.dumps({"error": str(error)}), flush=True)
    else:
        print(json.dumps({"port": urlsplit(server.listening_address).port}), flush=True)
        watcher.join()


if __name__ == "__main__":
    main()
