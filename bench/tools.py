#!/usr/bin/env python3
"""Benchmarks diy, offence and report, and prints rows of a markdown table: [diy|growth|classics]...

Our commands and diy7 are found on PATH. Each figure is the best of a few whole runs on one core, with peak memory.
Nothing else may run meanwhile.
"""
import random
import resource
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from common import ROOT, measure, row, run_parts

SEED = 2027
LARGE = (
    "-arch PPC -name B -mode sc -nprocs 4 -size 8 -mix true -relax Pod**,Rfe,[Rfi,DpAddrdR] "
    "-safe Fre,Wse,LwSyncdWW,LwSyncdR*,Syncd**,DpAddrdR,DpAddrdW,DpDatadW,DpCtrldW"
).split()
ARM = "-arch AArch64 -name A -mode critical -nprocs 4 -size 8 -safe Rfe,Fre,Coe,Pod**,DMB.SYd**,DMB.LDdR*,DpAddrdR,DpDatadW".split()


def diy(scratch: Path) -> None:
    for label, options in [
        ("diy -cycleonly true, 37,611 Power cycles", [*LARGE, "-cycleonly", "true"]),
        ("diy -cycleonly true, AArch64 critical cycles of 4 threads", [*ARM, "-cycleonly", "true"]),
        ("diy, 209 Power tests written", ["-conf", ROOT / "configs/PPC.conf", "-o", scratch]),
    ]:
        ours = measure("diy", *options)
        if shutil.which("diy7"):
            peer = measure("diy7", *options, limit=120)
            row(label, ours, peer, f"{peer.seconds / ours.seconds:.0f}x")
        else:
            row(label, ours, "diy7 is not on PATH", "")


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
        small, large = (measure(*command(count), "-j", 1, scratch / f"@{count}", runs=2) for count in (2_000, 20_000))
        row(f"{label}, 2,000 and 20,000 tests", f"{small}; {large}", "", f"{large.seconds / small.seconds:.1f}x the time")


def classics(scratch: Path) -> None:
    for name in ("Peterson", "Dekker", "Lamport", "Szymanski", "Ticket", "Seqlock"):
        paths = [ROOT / f"litmus-tests/classic/{path}.litmus" for path in (f"x86/{name}", f"ppc/{name}-PPC")]
        x86, power = (measure("offence", "-j", 1, "-technique", "minimal", "-o", scratch, path) for path in paths)
        row(f"offence -technique minimal, {name}", f"x86 {x86}; Power {power}", "", "")


if __name__ == "__main__":
    run_parts([diy, growth, classics], __doc__)
