"""`python -m bench.launcher WATCH FILE ARGUMENTS…` is `chatbridge ARGUMENTS…`, writing what it watches to FILE."""

import asyncio
import cProfile
import json
import sys
import time

from bridge import cli
from bridge.engine.core import Engine
from bridge.storage import sqlite

TICK = 0.001


def holds(path):
    """The milliseconds by which each tick of the event loop was late."""
    run = Engine.run

    async def tick(_):
        with open(path, "a", buffering=1) as file:
            while True:
                due = time.perf_counter() + TICK
                await asyncio.sleep(TICK)
                print((time.perf_counter() - due) * 1000, file=file)

    def run_with_ticks(self, *arguments, **more):
        self.registry.jobs.append(tick)
        return run(self, *arguments, **more)

    Engine.run = run_with_ticks
    cli.main()


def plans(path):
    """Each statement that reaches SQLite, once, with its query plan."""
    run, seen = sqlite._run, set()

    def explain_and_run(connection, statements):
        for sql, params, _ in statements:
            if sql not in seen:
                seen.add(sql)
                plan = [row["detail"] for row in connection.execute(f"EXPLAIN QUERY PLAN {sql}", params)]
                with open(path, "a") as file:
                    print(json.dumps([sql, plan]), file=file)
        return run(connection, statements)

    sqlite._run = explain_and_run
    cli.main()


def profile(path):
    """The event loop's thread, for `python -m pstats`."""
    with cProfile.Profile(time.thread_time) as profiler:
        cli.main()
    profiler.dump_stats(path)


if __name__ == "__main__":
    watch, path = sys.argv.pop(1), sys.argv.pop(1)
    {"holds": holds, "plans": plans, "profile": profile}[watch](path)
