"""Time contenders in turn, and measure memory."""

import time
import tracemalloc

# OpenBLAS's threads spin for about this long after a call, which would slow the next contender.
SETTLE_SECONDS = 0.15
# Calls shorter than this are timed in a loop.
SHORT_SECONDS = 0.02
# Calls longer than this are timed once.
LONG_SECONDS = 4


def race(contenders, rounds=3):
    """Return each contender's best time and its result."""
    times, results = {}, {}
    for _ in range(rounds):
        for name, run in contenders.items():
            if times.get(name, 0) > LONG_SECONDS:
                continue
            time.sleep(SETTLE_SECONDS)
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < SHORT_SECONDS or not calls:
                results[name] = run()
                calls += 1
            times[name] = min(times.get(name, float("inf")), elapsed / calls)
    return times, results


def peak_megabytes(run):
    """Return the most that NumPy and Python hold at once during `run`, beyond what they held."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"
