#!/usr/bin/env python3
"""Benchmarks exports for no operating system and the playground, and prints rows of a markdown table: [bare_metal|playground]...

Our commands, cross compilers, qemu-system and browsers are found on PATH. The playground must have been built. Nothing else may run meanwhile.
"""
import json
import re
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from common import ROOT, measure, row, run_parts

# With `-icount shift=0`, qemu's clock counts a nanosecond for each instruction.
INSTRUCTIONS_A_SECOND = 1e9
OUTCOMES = 5_000_000
BROWSERS = ["chrome", "firefox"]


class Board(NamedTuple):
    platform: str
    compiler: str
    qemu: str
    tests: str


BOARDS = [
    Board("riscv64-virt", "riscv64-linux-gnu-gcc", "qemu-system-riscv64 -bios none", "riscv/{}-RISCV"),
    Board("riscv32-virt", "riscv64-linux-gnu-gcc", "qemu-system-riscv32 -bios none", "riscv/{}-RISCV"),
    Board("aarch64-virt", "aarch64-linux-gnu-gcc", "qemu-system-aarch64 -cpu max", "aarch64/{}-AArch64"),
]


def bare_metal(scratch: Path) -> None:
    """The instructions of an outcome. All threads are folded onto one core, so none is spent in waiting for another."""
    for board in BOARDS:
        folder = scratch / board.platform
        tests = [ROOT / "litmus-tests/classic" / f"{board.tests.format(name)}.litmus" for name in ["SB", "IRIW"]]
        subprocess.run(["litmus", "-o", folder, "-platform", board.platform, "-s", str(OUTCOMES), "-r", "1", "-a", "1", *tests], check=True)
        subprocess.run(["make", "-s", "-C", folder, f"CC={board.compiler}"], check=True)
        options = ["-M", "virt", "-icount", "shift=0", "-nographic", "-nic", "none", "-kernel", folder / "run.elf"]
        log = subprocess.check_output([*board.qemu.split(), *options], stdin=subprocess.DEVNULL, text=True, timeout=600)
        counts = [float(seconds) * INSTRUCTIONS_A_SECOND / OUTCOMES for seconds in re.findall(r"^Time \S+ (\S+)", log, re.MULTILINE)]
        row(f"instructions an outcome, {board.platform} (emulated): SB, IRIW", ", ".join(f"{count:.0f}" for count in counts))
    suite = ROOT.parent / "shared/suites/riscv/@all"
    for label, tests in [("the covering suite", []), ("suite riscv", [suite])]:
        if all(test.exists() for test in tests):
            export = ["litmus", "-o", scratch / "export", "-platform", "riscv64-virt", *tests]
            row(f"litmus -platform, {label}", measure(*export, statuses=(0, 2)))


def native_seconds(file: Path, scratch: Path) -> float:
    """What the commands take on one core to find all that the playground shows."""
    if file.suffix == ".c":
        return measure("litmuskit", "check", "-j", 1, file, statuses=(0, 1)).seconds
    own = measure("memevents", "-j", 1, "-explain", "-show", "prop", "-nshow", 1, "-o", scratch / "pictures", file)
    return own.seconds


def playground(scratch: Path) -> None:
    page = ROOT / "target/playground/index.html"
    algorithms = ROOT.parent / "shared/tools/algorithms"
    files = [ROOT / "litmus-tests/classic/ppc/Lamport-PPC.litmus", ROOT / "litmus-tests/programs/chase-lev.c"]
    if algorithms.exists():
        for name, size in [("ttas-lock", 5), ("mcs-lock", 5), ("treiber-stack", 6), ("cas-chain", 11)]:
            subprocess.run([algorithms, scratch, f"{name}:{size}"], check=True)
            files.append(scratch / f"{name}-{size}.c")
    native = [native_seconds(file, scratch) for file in files]
    for browser in BROWSERS:
        times = json.loads(subprocess.check_output(["node", ROOT / "crates/web/site/tests/timing.js", browser, page, *files]))
        row(f"playground in {browser}, from localhost to the first verdict", f"{statistics.median(times['openings']):.0f} ms")
        for file, seconds, searches in zip(files, native, times["searches"]):
            ratios = [search / 1e3 / seconds for search in (searches[0], min(searches))]
            row(f"playground in {browser}, {file.name}", f"{min(searches)} ms; {ratios[1]:.1f}x native, and {ratios[0]:.1f}x at first")


if __name__ == "__main__":
    run_parts([bare_metal, playground], __doc__)
