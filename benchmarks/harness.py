"""Timing and reporting that all benchmarks share."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tabulate import tabulate

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("MMGAUSS_TEST_DATA", ROOT.parent / "shared" / "data"))


def race(*contestants: Callable[[], object], budget: float = 1.0) -> list[float]:
    """The median seconds of a call of each contestant.

    They take turns, so that a drift of the machine hits all alike, until each has run for ``budget`` seconds. The
    first call is a warm-up and does not count, unless it alone takes more than five times the budget.
    """

    def once(contestant: Callable[[], object]) -> float:
        start = time.perf_counter()
        contestant()
        return time.perf_counter() - start

    times = [[first] if (first := once(contestant)) > 5 * budget else [] for contestant in contestants]
    for turn in range(1, 6):
        for contestant, seen in zip(contestants, times, strict=True):
            spent = sum(seen)
            while spent < budget * turn / 5 or (len(seen) < min(turn, 3) and spent < 5 * budget):
                seen.append(once(contestant))
                spent += seen[-1]
    return [statistics.median(seen) for seen in times]


def peak_gigabytes(*command: object) -> float:
    """Run a command of mmgauss in a fresh process, and give the peak of its resident set."""
    # A child's ru_maxrss starts from its parent's, so the child reports its own.
    child = "import sys, mmgauss.cli as c; assert not c.main(sys.argv[1:]); print(open('/proc/self/status').read())"
    done = subprocess.run([sys.executable, "-c", child, *map(str, command)], cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return int(re.findall(r"VmHWM:\s*(\d+)", done.stdout)[-1]) * 1024 / 1e9


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.0f} µs"


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True)


def speedups(rows: Iterable[tuple[str, str, float, float]]) -> str:
    """A table from rows of (work, peer, the peer's seconds, our seconds)."""
    return table(
        ["Work", "Peer", "Peer's time", "mmgauss", "Speed-up"],
        [(work, peer, duration(theirs), duration(ours), f"{theirs / ours:.1f}x") for work, peer, theirs, ours in rows],
    )
