#!/usr/bin/env python3
"""Benchmarks the commands that make tests from models, and prints rows of a markdown table: [rules|suites|peers]...

Our commands are found on PATH. `peers` needs herdtools7's models, in the folder that HERD_LIBRARY names. Nothing else may run meanwhile.
"""
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from common import ROOT, measure, row, run_parts

MODELS = ["riscv", "tso", "power", "aarch64", "cpp20"]
# `distinguish` exits with 1 if it finds a test.
SAME_OR_DIFFERENT = (0, 1)


class Search(NamedTuple):
    seconds: float
    rule: str
    has_test: bool


def search_without(model: str, rule: str) -> Search:
    start = time.perf_counter()
    status = subprocess.run(["litmuskit", "distinguish", model, "-without", rule], stdout=subprocess.DEVNULL).returncode
    assert status in SAME_OR_DIFFERENT, f"{model} without {rule} exited with {status}"
    return Search(time.perf_counter() - start, rule, status == 1)


def rules(_scratch: Path) -> None:
    """Each model beside itself without each rule, in both directions and up to the default size."""
    for model in MODELS:
        table = json.loads(subprocess.check_output(["litmuskit", "coverage", "-json", "-model", model]))
        searches = [search_without(model, rule["rule"]) for rule in table["rules"]]
        found = sum(search.has_test for search in searches)
        median = statistics.median(search.seconds for search in searches)
        slowest = max(searches)
        label = f"distinguish {model} -without each of its {len(searches)} rules, {found} with a test"
        row(label, f"median {median:.2f} s; slowest {slowest.seconds:.2f} s ({slowest.rule})")


def suites(scratch: Path) -> None:
    for model in MODELS:
        row(f"diy -cover {model}", measure("diy", "-cover", model, "-o", scratch / model, runs=1))
    row("coverage of RISC-V's built-in suite", measure("litmuskit", "coverage", "-model", "riscv"))
    public = ROOT.parent / "shared/suites/riscv/@all"
    if public.exists():
        row("coverage of suite riscv", measure("litmuskit", "coverage", public, runs=1))


def peers(_scratch: Path) -> None:
    library = os.environ.get("HERD_LIBRARY")
    if library is None:
        row("distinguish, beside herd7's models", "HERD_LIBRARY is not set")
        return
    for ours, theirs in [("aarch64", "aarch64.cat"), ("riscv", "riscv.cat"), ("riscv", "riscv-total.cat"), ("power", "ppc.cat")]:
        cost = measure("litmuskit", "distinguish", ours, Path(library) / theirs, "-size", 5, runs=1)
        row(f"distinguish {ours} and herd7's {theirs}, which are the same up to 5", cost)


if __name__ == "__main__":
    run_parts([rules, suites, peers], __doc__)
