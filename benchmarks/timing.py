"""What the benchmarks share."""

import os
import statistics
import time


def timed(work, repeats=1):
    """The median seconds of `work()`, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def as_installed():
    """The environment for a command, in which its bytecode is kept."""
    return {name: it for name, it in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def against(target, met):
    return f"{target}: {'met' if met else 'MISSED'}"
