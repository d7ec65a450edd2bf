#!/usr/bin/env python3
"""Benchmarks memevents, and prints rows of a markdown table: [suites|kernel|fresh|small|cores|others]...

memevents and herd7 are found on PATH, the public suites in ../shared, and the kernel's tools/memory-model in the
folder that KERNEL_MODEL names. Both simulators run on one core, herd7 with its fastest setting. SEED repeats the
random programs of an earlier run. Nothing else may run meanwhile.
"""
import os
import random
import shutil
import subprocess
from pathlib import Path

from common import ROOT, measure, row, run_parts
from programs import write_batch

SUITES = ROOT.parent / "shared/suites"
KERNEL = Path(os.environ.get("KERNEL_MODEL", Path.home() / ".cache/litmuskit/memory-model"))
LKMM = ["-I", KERNEL, "-conf", "linux-kernel.cfg"]
SEED = int(os.environ.get("SEED", random.randrange(100_000)))


def is_there(label: str, *paths: object) -> bool:
    missing = [path for path in paths if isinstance(path, Path) and not path.exists()]
    if missing:
        row(label, f"skipped: {missing[0].name} is missing", "", "")
    return not missing


def beside(label: str, *arguments: object, runs: int = 5, peer_runs: int = 1) -> None:
    if not is_there(label, *arguments):
        return
    # One test of the Power suite is an error, rightly.
    ours = measure("memevents", "-j", 1, *arguments, runs=runs, statuses=(0, 2) if label.endswith("ppc") else (0,))
    if shutil.which("herd7"):
        peer = measure("herd7", "-optace", "true", *arguments, runs=peer_runs)
        row(label, ours, peer, f"{peer.seconds / ours.seconds:,.0f}x")
    else:
        row(label, ours, "herd7 is not on PATH", "")


def suites(_: Path) -> None:
    for name in ["x86_64", "ppc", "riscv", "aarch64", "x86-large", "ppc-large"]:
        beside(f"memevents, suite {name}", SUITES / name / "@all")
    # Our own aarch64 model is far shorter than herd7's, so both simulators also get the very same file.
    if shutil.which("herd7"):
        library = Path(subprocess.check_output(["herd7", "-libdir"], text=True).strip())
        beside("memevents, suite aarch64, both with Arm's aarch64.cat", "-cat", library / "aarch64.cat", SUITES / "aarch64/@all")


def kernel(_: Path) -> None:
    beside("memevents, suite kernel", *LKMM, SUITES / "kernel/@all")
    lock = SUITES / "hard/kernel" / f"C-SB{'+l-o-o-u' * 4}-C.litmus"
    beside("memevents, four threads with a cmpxchg lock", *LKMM, lock, runs=20)


def fresh(scratch: Path) -> None:
    for arch, count, threads, accesses in [("X86", 60, 3, 3), ("PPC", 100, 3, 4), ("AArch64", 200, 2, 3), ("RISCV", 200, 3, 3)]:
        index = write_batch(scratch / arch, arch, SEED, count, threads, accesses)
        beside(f"memevents, {count} random {arch} programs of {threads} threads (seed {SEED})", index)


def small(_: Path) -> None:
    beside("memevents, X006 from start to exit", ROOT / "litmus-tests/X006.litmus", runs=50, peer_runs=10)
    beside("memevents, a kernel test from start to exit", *LKMM, KERNEL / "litmus-tests/SB+poonceonces.litmus", runs=50, peer_runs=10)


def cores(scratch: Path) -> None:
    large = scratch / "large.litmus"
    rows = [" | ".join(f"MOV [x],${4 * thread + line}" for thread in range(4)) + " ;" for line in range(1, 4)]
    large.write_text("\n".join(["X86 large", "{}", "P0 | P1 | P2 | P3 ;", *rows, "MOV EAX,[x] | MOV EAX,[x] | | ;", "exists (x=1)"]))
    for label, arguments in [
        ("suite x86_64", [SUITES / "x86_64/@all"]),
        ("suite kernel", [*LKMM, SUITES / "kernel/@all"]),
        ("one test of millions of executions", [large]),
    ]:
        if is_there(label, *arguments):
            one, two = (measure("memevents", "-j", jobs, *arguments, runs=6) for jobs in (1, 2))
            row(f"memevents on two cores, {label}", two, "", f"{one.seconds / two.seconds:.2f}x one core")


def others(scratch: Path) -> None:
    for label, command, status in [
        ("memevents -explain, suite x86_64", ["memevents", "-j", 1, "-explain", SUITES / "x86_64/@all"], 0),
        ("memevents -require, suite x86_64", ["memevents", "-j", 1, "-model", "sc", "-require", "-o", scratch, SUITES / "x86_64/@all"], 0),
        ("memevents -speedcheck true, the hard kernel tests", ["memevents", "-j", 1, *LKMM, "-speedcheck", "true", SUITES / "hard/kernel"], 0),
        ("litmuskit races, suite kernel", ["litmuskit", "races", "-j", 1, *LKMM, SUITES / "kernel/@all"], 1),
    ]:
        if is_there(label, *command):
            row(label, measure(*command, statuses=(status,)), "", "")


if __name__ == "__main__":
    run_parts([suites, kernel, fresh, small, cores, others], __doc__)
