import statistics
import time


def show(what, value, unit, most=None):
    verdict = "" if most is None else f"target {most:g} or less{'' if value <= most else '  MISSED'}"
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    print(f"  {what:68}{number:>8} {unit:8}{verdict}".rstrip(), flush=True)


async def milliseconds(action):
    began = time.perf_counter()
    await action
    return (time.perf_counter() - began) * 1000


async def median_ms(act, runs):
    return statistics.median([await milliseconds(act()) for _ in range(runs)])
