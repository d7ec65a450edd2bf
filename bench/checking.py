#!/usr/bin/env python3
"""Benchmarks `litmuskit check` beside GenMC on public C programs, and prints rows of a markdown table.

    checking.py

The programs are those of benchmarks/locks and benchmarks/lfds in the checkout of Dartagnan that DARTAGNAN names. Both tools
are found on PATH, and run from start to exit on one core under RC11. A run that takes more than LIMIT seconds (60) is given
up. Nothing else may run meanwhile.
"""
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from algorithms import LIMIT, output_of
from common import row

SWITCHES = ["ACQ2RX", "REL2RX", "FAIL"]
# A run is repeated if it takes less than this many seconds.
SHORT_SECONDS = 0.7
REPEATS = 3
# GenMC's exit status when it finds an error in the program.
GENMC_ERROR = 42


class Checked(NamedTuple):
    """What a tool has said. Without a verdict it has no time."""

    verdict: str
    seconds: float | None

    def __str__(self) -> str:
        return self.verdict if self.seconds is None else f"{self.verdict}, {self.seconds * 1e3:,.0f} ms"


def checked(command: list[object], verdicts: dict[int, str]) -> Checked:
    start = time.perf_counter()
    status = output_of(*command).returncode
    seconds = time.perf_counter() - start
    if status not in verdicts:
        return Checked(f"over {LIMIT} s" if status == 124 else "no verdict", None)
    if seconds < SHORT_SECONDS:
        seconds = min(bare_seconds(command) for _ in range(REPEATS))
    return Checked(verdicts[status], seconds)


def bare_seconds(command: list[object]) -> float:
    """Times a command that is known to end soon. The limits on time and memory would add some 2 ms that are not its own."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    subprocess.run(words, capture_output=True)
    return time.perf_counter() - start


def genmc(program: Path, options: list[str]) -> Checked:
    """The faster of GenMC's two settings. With in-place revisiting it reports errors in some correct programs."""
    verdicts = {0: "PASS", GENMC_ERROR: "FAIL"}
    command = ["genmc", "-rc11", "-disable-estimation"]
    plain = checked([*command, "-disable-ipr", "--", *options, program], verdicts)
    revisiting = checked([*command, "--", *options, program], verdicts)
    if plain.seconds is None:
        return revisiting if revisiting.verdict == "PASS" else plain
    return min(plain, revisiting) if revisiting.verdict == plain.verdict else plain


def whole_text(program: Path) -> str:
    """A program with the headers beside it that it includes."""
    text = program.read_text()
    headers = [program.with_name(name) for name in re.findall(r'#include "([^"/]+)"', text)]
    return text + "".join(whole_text(header) for header in headers if header.exists())


def main() -> None:
    folder = os.environ.get("DARTAGNAN")
    if not folder or not shutil.which("genmc"):
        row("public programs", "skipped: they need DARTAGNAN, and genmc on PATH", "", "")
        return
    ratios = []
    for kind in ("locks", "lfds"):
        for program in sorted(Path(folder, "benchmarks", kind).glob("*.c")):
            text = whole_text(program)
            if "dat3m.h" in text:
                continue
            used = [[f"-D{switch}"] for switch in SWITCHES if re.search(rf"\b{switch}\b", text)]
            for options in [[], *used]:
                ours = checked(["litmuskit", "check", "-j", 1, "-model", "rc11", *options, program], {0: "PASS", 1: "FAIL"})
                peer = genmc(program, options)
                ratio = ""
                if ours.seconds and peer.seconds:
                    ratios.append(peer.seconds / ours.seconds)
                    ratio = f"{ratios[-1]:.{1 if ratios[-1] >= 0.1 else 2}f}x"
                row(" ".join([program.stem, *options]), ours, peer, ratio)
    row(f"geometric mean of the {len(ratios)} that both finish", "", "", f"{statistics.geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(__doc__)
    main()
