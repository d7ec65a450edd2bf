"""What the benchmarks share: timing whole processes, and printing rows of one markdown table."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MEMORY_CAP = 8 << 30


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        taken = f"{self.seconds * 1e3:.3g} ms" if self.seconds < 1 else f"{self.seconds:.3g} s"
        return f"{taken}, {self.megabytes:.0f} MB"


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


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
    times = []
    for _ in range(runs - 1):
        start = time.perf_counter()
        subprocess.run(words, stdout=quiet, stderr=quiet)
        times.append(time.perf_counter() - start)
    return Cost(min(times, default=first), megabytes)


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
