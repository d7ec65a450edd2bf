#!/usr/bin/env python3
"""Benchmarks diy, offence and report, and prints rows of a markdown table: [diy|growth|classics]...

Our commands and diy7 are found on PATH. Each figure is the best of a few whole runs on one core, with peak memory.
Nothing else may run meanwhile.
"""
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SEED = 2027
ROOT = Path(__file__).resolve().parent.parent
LARGE = (
    "-arch PPC -name B -mode sc -nprocs 4 -size 8 -mix true -relax Pod**,Rfe,[Rfi,DpAddrdR] "
    "-safe Fre,Wse,LwSyncdWW,LwSyncdR*,Syncd**,DpAddrdR,DpAddrdW,DpDatadW,DpCtrldW"
).split()
ARM = "-arch AArch64 -name A -mode critical -nprocs 4 -size 8 -safe Rfe,Fre,Coe,Pod**,DMB.SYd**,DMB.LDdR*,DpAddrdR,DpDatadW".split()


def measure(*command: object, runs: int = 3) -> tuple[float, float]:
    """The least wall time in seconds, and the peak memory in MB."""
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        results.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(f"{command} failed")
    return min(results)


def shown(result: tuple[float, float]) -> str:
    # A child's peak starts at this script's own, so anything up to that is only a bound.
    is_bound = result[1] <= resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{result[0]:.3f} s, {'at most ' if is_bound else ''}{result[1]:.0f} MB"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def diy(scratch: Path) -> None:
    for label, options in [
        ("diy -cycleonly true, 37,611 Power cycles", [*LARGE, "-cycleonly", "true"]),
        ("diy -cycleonly true, AArch64 critical cycles of 4 threads", [*ARM, "-cycleonly", "true"]),
        ("diy, 209 Power tests written", ["-conf", ROOT / "configs/PPC.conf", "-o", scratch]),
    ]:
        ours = measure("diy", *options)
        if shutil.which("diy7"):
            peer = measure("timeout", 120, "diy7", *options)
            row(label, shown(ours), f"diy7 {shown(peer)}", f"{peer[0] / ours[0]:.0f}x")
        else:
            row(label, shown(ours), "diy7 is not on PATH", "")


def growth(scratch: Path) -> None:
    """The same seeded sample of generated Power tests, at two sizes."""
    measure("diy", *LARGE, "-o", scratch, runs=1)
    sample = random.Random(SEED).sample((scratch / "@all").read_text().split(), 20_000)
    for count in (2_000, 20_000):
        (scratch / f"@{count}").write_text("\n".join(sample[:count]))
        with open(scratch / f"{count}.log", "w") as log:
            subprocess.run(["memevents", scratch / f"@{count}"], stdout=log, check=True)
    commands: dict[str, Callable[[int], list[object]]] = {
        "offence -technique fence": lambda count: ["offence", "-technique", "fence", "-o", scratch / f"F{count}"],
        "litmuskit report": lambda count: ["litmuskit", "report", "-o", scratch / "report.html", scratch / f"{count}.log"],
    }
    for label, command in commands.items():
        small, large = (measure(*command(count), "-j", 1, scratch / f"@{count}", runs=1) for count in (2_000, 20_000))
        row(f"{label}, 2,000 and 20,000 tests", f"{shown(small)}; {shown(large)}", "no peer", f"{large[0] / small[0]:.1f}x the time")


def classics(scratch: Path) -> None:
    for name in ("Peterson", "Dekker", "Lamport", "Szymanski", "Ticket", "Seqlock"):
        paths = [ROOT / f"litmus-tests/classic/{path}.litmus" for path in (f"x86/{name}", f"ppc/{name}-PPC")]
        x86, power = (measure("offence", "-j", 1, "-technique", "minimal", "-o", scratch, path) for path in paths)
        row(f"offence -technique minimal, {name}", f"x86 {shown(x86)}; Power {shown(power)}", "no peer", "")


def main() -> None:
    parts = {"diy": diy, "growth": growth, "classics": classics}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
