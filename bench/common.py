"""What the benchmarks share: timing whole processes, and printing rows of one markdown table."""

import os
import resource
import shutil
import subprocess
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MEMORY_CAP = 8 << 30
OUR_COMMANDS = {"diy", "litmus", "litmuskit", "memevents", "offence"}
# A folder with another build of our commands. If it is set, each of our times is also given as a ratio to that build's.
BASELINE = os.environ.get("BASELINE")
# The two builds take turns for at least this many pairs of runs, and for at least this long.
FEWEST_PAIRS = 5
COMPARING_SECONDS = 4


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    to_baseline: float | None = None

    def __str__(self) -> str:
        taken = f"{self.seconds * 1e3:.3g} ms" if self.seconds < 1 else f"{self.seconds:.3g} s"
        text = f"{taken}, {self.megabytes:.0f} MB"
        if self.to_baseline is not None:
            text += f" ({self.to_baseline:.2f} of the baseline's time)"
        return text


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def wall_time(words: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def ratio_to_baseline(words: list[str]) -> float | None:
    """The median ratio of our time to the baseline's. The two take turns, since a machine's speed drifts."""
    if BASELINE is None or words[0] not in OUR_COMMANDS:
        return None
    ours = [shutil.which(words[0]) or words[0], *words[1:]]
    theirs = [str(Path(BASELINE) / words[0]), *words[1:]]
    ratios: list[float] = []
    end = time.perf_counter() + COMPARING_SECONDS
    while len(ratios) < FEWEST_PAIRS or time.perf_counter() < end:
        their_time = wall_time(theirs)
        ratios.append(wall_time(ours) / their_time)
    return statistics.median(ratios)


def measure(*command: object, runs: int = 3, limit: int = 600, statuses: tuple[int, ...] = (0,)) -> Cost:
    """The least wall time of some runs, and the peak memory of the first.

    The first run is under `timeout` and GNU time, and counts towards the time only if it is the only one.
    """
    words, quiet = [str(word) for word in command], subprocess.DEVNULL
    with tempfile.NamedTemporaryFile("r") as memory:
        start = time.perf_counter()
        watched = ["time", "-q", "-f", "%M", "-o", memory.name, "timeout", str(limit), *words]
        status = subprocess.run(watched, stdout=quiet, stderr=quiet, preexec_fn=cap_memory).returncode
        first, megabytes = time.perf_counter() - start, int(memory.read()) / 1024
    if status not in statuses:
        sys.exit(f"{' '.join(words)} exited with {status}")
    times = [wall_time(words) for _ in range(runs - 1)]
    return Cost(min(times, default=first), megabytes, ratio_to_baseline(words))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def run_parts(parts: list[Callable[[Path], None]], usage: str | None) -> None:
    """Runs the parts that the command line names, or all of them, each in an empty folder."""
    named = {part.__name__: part for part in parts}
    if not set(sys.argv[1:]) <= named.keys():
        sys.exit(usage)
    for name in sys.argv[1:] or named:
        with tempfile.TemporaryDirectory() as scratch:
            named[name](Path(scratch))
