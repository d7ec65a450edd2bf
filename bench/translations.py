#!/usr/bin/env python3
"""Benchmarks `litmuskit compile` and `litmuskit mapping`, and prints rows of a markdown table: [compilers|mappings]...

Our commands and the compilers are found on PATH. Each figure is of the whole default suite, on every core. Nothing else may run meanwhile.
"""
import resource
import shutil
import subprocess
import time
from pathlib import Path

from common import ROOT, measure, row, run_parts

COMPILERS = [
    "gcc -O0",
    "gcc -O2",
    "aarch64-linux-gnu-gcc -O2",
    "powerpc64le-linux-gnu-gcc -O2",
    "riscv64-linux-gnu-gcc -O2",
    "clang-19 -O2",
    "clang-19 --target=aarch64-linux-gnu -O0",
    "clang-19 --target=aarch64-linux-gnu -O2",
]
# A compiler with a real fault gives status 1.
PASS_OR_FAIL = (0, 1)


def processor_time_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compilers(scratch: Path) -> None:
    """The compiler runs under GNU time, which notes its share of the processors' time."""
    for number, compiler in enumerate(COMPILERS):
        label = f"compile, {compiler}"
        if not shutil.which(compiler.split()[0]):
            row(label, "it is not on PATH", "")
            continue
        notes = scratch / str(number)
        before = processor_time_of_children()
        start = time.perf_counter()
        command = ["litmuskit", "compile", "-cc", f"time -a -o {notes} -f '%U %S' {compiler}"]
        status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
        seconds = time.perf_counter() - start
        assert status in PASS_OR_FAIL, f"{label} exited with {status}"
        whole = processor_time_of_children() - before
        compiling = sum(float(word) for word in notes.read_text().split())
        row(label, f"{seconds:.1f} s", f"{compiling / whole:.0%}")


def mappings(_scratch: Path) -> None:
    for path in sorted((ROOT / "configs/mappings").glob("*.toml")):
        row(f"mapping {path.stem}", measure("litmuskit", "mapping", path.stem), "")


if __name__ == "__main__":
    run_parts([compilers, mappings], __doc__)
