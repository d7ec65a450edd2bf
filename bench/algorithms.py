#!/usr/bin/env python3
"""Benchmarks memevents on concurrent algorithms, and prints rows of a markdown table.

    algorithms.py [twelve|further|standard|models|symmetry|verdicts|locked|hard]...
    algorithms.py write DIR     only writes the tests, in a folder for each part

Our commands and genmc are found on PATH, the public suites and the writer of C algorithms in ../shared, and the
kernel's tools/memory-model in the folder that KERNEL_MODEL names. All runs are on one core. A run that takes more than
LIMIT seconds (60) is given up. Nothing else may run meanwhile.
"""
import functools
import os
import re
import runpy
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import locks
from assembly import TARGETS
from common import ROOT, Cost, cap_memory, measure, row, run_parts
from simulator import LKMM, SUITES, is_there
from structures import STRUCTURES

WRITER = ROOT.parent / "shared/tools/algorithms"
LIMIT = int(os.environ.get("LIMIT", 60))
RC11 = ["-model", "rc11"]

# At these sizes GenMC takes some seconds.
TWELVE = [
    "fetch-add:8", "two-counters:5", "cas-counter:7", "cas-chain:11", "last-zero:12", "ttas-lock:5",
    "ticket-lock:8", "mcs-lock:5", "clh-lock:8", "treiber-stack:6", "ring-buffer:11", "barrier:8",
]
FURTHER = [
    "weak-counter:6", "atomic-max:7", "cas-lock:7", "array-lock:7", "rw-lock:6", "seqlock:6", "filter-lock:3",
    "bakery:4", "reference-count:8", "linked-queue:6", "deque:4", "hash-set:8", "once:8",
]
SYMMETRIC = ["fetch-add:16:same", "cas-counter:16:same", "ticket-lock:16:same"]


class Port(NamedTuple):
    """An algorithm of locks.py, and the one in C that it is compared with."""

    name: str
    threads: int
    in_c: str

    def targets(self) -> list[str]:
        machines = list(TARGETS) if self.name in locks.IN_ASSEMBLY else []
        return [*machines, "kernel"] if self.name in locks.IN_KERNEL_C else machines


PORTS = [
    Port("ticket-lock", 7, "ticket-lock"),
    Port("ttas-lock", 5, "ttas-lock"),
    Port("clh-lock", 7, "clh-lock"),
    Port("mcs-lock", 4, "mcs-lock"),
    Port("cas-lock", 6, "cas-lock"),
    Port("fetch-add", 8, "fetch-add"),
    Port("cas-counter", 5, "weak-counter"),
    Port("spin-lock", 7, "cas-lock"),
    Port("spin-trylock", 7, "cas-lock"),
]

# The hard tests with the most executions. The others take far less time.
RCU_CYCLES = [
    "GGRRRRGGRRGGRRRRGGG", "GRGRGRGRGRGRGRGR", "RRGGGGRRGRRRGGGGRRG",
    "RRGGGGRRRRGGGGRRGGG", "RRGGGGRRRRGGGGRRGR", "RRGGGGRRRRRRGGGGRRR",
]
HARDEST = [
    "C-ManfredSpraul-L1G2xchg",
    f"C-SB{'+l-o-o-u' * 5}-CE",
    f"C-SB{'+l-o-o-u' * 5}-XE",
    *("auto_C-" + "+".join(f"RW-{kind}" for kind in cycle) for cycle in RCU_CYCLES),
]


@functools.cache
def writer() -> dict[str, Any]:
    return runpy.run_path(str(WRITER))


def write(folder: Path, name: str, text: str, extension: str = "litmus") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.{extension}"
    path.write_text(text)
    return path


def write_c(folder: Path, request: str) -> Path:
    """Writes NAME:N or NAME:N:same as a test, and beside it as a program."""
    tool = writer()
    kind, size, *forms = request.split(":")
    make = STRUCTURES.get(kind) or tool["ALGORITHMS"][kind]
    name, algorithm = request.replace(":", "-"), tool["with_steps"](make(int(size)), "same" in forms)
    write(folder, name, tool["program"](algorithm, weak=False), "c")
    return write(folder, name, tool["litmus"](name, algorithm, weak=False))


def write_port(folder: Path, port: Port, target: str) -> Path:
    return write(folder / target, f"{port.name}-{port.threads}", locks.test(target, port.name, port.threads))


def branches(name: str, threads: int, condition: str) -> str:
    """25 branches, each on a flag of its own that another thread sets. Each that is taken adds 1 to its thread's n."""
    flags = [f"f{number}" for number in range(25)]
    bodies = [" ".join(f"atomic_store_explicit({flag}, 1, memory_order_relaxed);" for flag in flags)]
    for thread in range(threads):
        tests = (f"if (atomic_load_explicit({flag}, memory_order_relaxed)) n++;" for flag in flags[thread::threads])
        bodies.append("int n = 0; " + " ".join(tests))
    parameters = ", ".join(f"atomic_int *{flag}" for flag in flags)
    functions = "".join(f"P{number}({parameters}) {{\n  {body}\n}}\n" for number, body in enumerate(bodies))
    return f"C {name}\n{{}}\n{functions}exists ({condition})\n"


def stores(name: str, condition: str) -> str:
    rows = "".join(f"MOV [x],${value} | MOV [x],${20 + value} ;\n" for value in range(1, 21))
    return f"X86 {name}\n{{}}\nP0 | P1 ;\n{rows}exists ({condition})\n"


class Question(NamedTuple):
    label: str
    test: Path
    observation: str


def write_questions(folder: Path) -> list[Question]:
    questions = []
    for observation in ("Sometimes", "Never"):
        for threads in (1, 5, 25):
            # A thread cannot take more branches than it has.
            taken = 25 // threads + (1 if observation == "Never" else 0)
            name = f"branches-{threads}-{observation.lower()}"
            test = write(folder, name, branches(name, threads, f"1:n={taken}"))
            questions.append(Question(f"25 branches in {threads} of {threads + 1} threads", test, observation))
        name = f"stores-{observation.lower()}"
        test = write(folder, name, stores(name, "x=19" if observation == "Never" else "x=20"))
        questions.append(Question("two threads with 20 stores each", test, observation))
    return questions


def write_all(folder: Path) -> None:
    for part, requests in [("twelve", TWELVE), ("further", FURTHER), ("symmetry", SYMMETRIC)]:
        for request in requests:
            write_c(folder / part, request)
    for port in PORTS:
        write_c(folder / "models/rc11", f"{port.in_c}:{port.threads}")
        for target in port.targets():
            write_port(folder / "models", port, target)
    write_questions(folder / "verdicts")


class Run(NamedTuple):
    """What a tool took over one test. If it gave no complete answer, `cost` is None and `remark` says why."""

    cost: Cost | None
    remark: str

    def __str__(self) -> str:
        return ", ".join(str(part) for part in (self.cost, self.remark) if part)


def output_of(*command: object) -> subprocess.CompletedProcess[str]:
    words = ["timeout", str(LIMIT), *map(str, command)]
    return subprocess.run(words, capture_output=True, text=True, preexec_fn=cap_memory)


def failure(status: int) -> Run:
    return Run(None, f"over {LIMIT} s" if status == 124 else f"exit status {status}")


def simulate(*arguments: object, observation: str | None = "Never") -> Run:
    """Times memevents on one test. A wrong answer ends the benchmark, since its time would mean nothing."""
    command = ["memevents", "-j", 1, *arguments]
    result = output_of(*command)
    if result.returncode:
        return failure(result.returncode)
    if re.search("^Loop ", result.stdout, re.MULTILINE):
        return Run(None, "only Loop")
    found = re.search(r"^Observation \S+ (\w+) (\d+) (\d+)", result.stdout, re.MULTILINE)
    if not found or (observation and (found[1] != observation or re.search("^(Flag |Hang=)", result.stdout, re.MULTILINE))):
        sys.exit(f"{arguments[-1]} should be {observation}, with no flag and no hang:\n{result.stdout}")
    executions = int(found[2]) + int(found[3])
    return Run(measure(*command), "" if "-speedcheck" in arguments else f"{executions:,} executions")


def genmc(program: Path) -> Run:
    """The faster of GenMC's two settings. With in-place revisiting it refuses some programs."""
    if not shutil.which("genmc"):
        return Run(None, "genmc is not on PATH")
    runs = []
    for setting in ([], ["-disable-ipr"]):
        command = ["genmc", "-rc11", "-disable-estimation", *setting, program]
        # It is slow enough to be run only once, so GNU time adds its peak memory to its messages.
        start = time.perf_counter()
        result = output_of("time", "-q", "-f", "%M", *command)
        seconds = time.perf_counter() - start
        found = re.search(r"complete executions explored: (\d+)", result.stdout)
        if found and result.returncode == 0:
            kilobytes = int(result.stderr.split()[-1])
            runs.append(Run(Cost(seconds, kilobytes / 1024), f"{int(found[1]):,} executions"))
    return min(runs, key=lambda run: run.cost or (), default=failure(result.returncode))


def quotient(first: Run, second: Run) -> float | None:
    return first.cost.seconds / second.cost.seconds if first.cost and second.cost else None


def beside_genmc(scratch: Path, label: str, requests: list[str]) -> None:
    if not is_there(label, WRITER):
        return
    ratios = []
    for request in requests:
        test = write_c(scratch, request)
        ours, peer = simulate(*RC11, test), genmc(test.with_suffix(".c"))
        ratio = quotient(peer, ours)
        row(f"{request}, rc11", ours, peer, f"{ratio:,.1f}x" if ratio else "")
        if ratio:
            ratios.append(ratio)
    if ratios:
        row(f"{label}: geometric mean of {len(ratios)}", "", "", f"{statistics.geometric_mean(ratios):,.1f}x")


def beside_rc11(label: str, run: Run, under_rc11: Run) -> None:
    ratio = quotient(run, under_rc11)
    row(label, run, "", f"{ratio:,.1f}x the time under rc11" if ratio else "")


def twelve(scratch: Path) -> None:
    beside_genmc(scratch, "the twelve algorithms", TWELVE)


def further(scratch: Path) -> None:
    beside_genmc(scratch, "further algorithms", FURTHER)


def standard(scratch: Path) -> None:
    if is_there("algorithms under cpp20", WRITER):
        for request in TWELVE + FURTHER:
            test = write_c(scratch, request)
            beside_rc11(f"{request}, cpp20", simulate("-model", "cpp20", test), simulate(*RC11, test))


def models(scratch: Path) -> None:
    if not is_there("algorithms under other models", WRITER):
        return
    for port in PORTS:
        under_rc11 = simulate(*RC11, write_c(scratch, f"{port.in_c}:{port.threads}"))
        row(f"{port.in_c}:{port.threads}, rc11", under_rc11, "", "")
        for target in port.targets():
            label, options = f"{port.name}:{port.threads}, {target}", LKMM if target == "kernel" else []
            if is_there(label, *options):
                beside_rc11(label, simulate(*options, write_port(scratch, port, target)), under_rc11)


def symmetry(scratch: Path) -> None:
    if is_there("threads that are alike", WRITER):
        for request in SYMMETRIC:
            row(f"{request}, rc11", simulate(*RC11, write_c(scratch, request)), "", "")


def verdicts(scratch: Path) -> None:
    for label, test, observation in write_questions(scratch):
        row(f"-speedcheck true, {label}, {observation}", simulate("-speedcheck", "true", test, observation=observation), "", "")


def lock(scratch: Path, test: Path, runs: int = 3) -> Run:
    command = ["offence", "-j", 1, "-technique", "lock", "-o", scratch, test]
    result = output_of(*command)
    if result.returncode:
        return failure(result.returncode)
    return Run(measure(*command, runs=runs), "checked only to a bound" if "bound" in result.stderr else "")


def locked(scratch: Path) -> None:
    for name in ["Peterson", "Dekker", "Lamport", "Szymanski", "Ticket", "Seqlock"]:
        classic = ROOT / "litmus-tests/classic"
        x86, power = lock(scratch, classic / f"x86/{name}.litmus"), lock(scratch, classic / f"ppc/{name}-PPC.litmus")
        row(f"offence -technique lock, {name}", f"x86 {x86}; Power {power}", "", "")
    label, folder = "offence -technique lock, the slowest of suite x86-large", SUITES / "x86-large/tests"
    if is_there(label, folder):
        runs = {test: lock(scratch, test, runs=1) for test in sorted(folder.glob("*.litmus"))}
        slowest = max(runs, key=lambda test: runs[test].cost or Cost(LIMIT, 0))
        row(f"{label} ({slowest.stem})", lock(scratch, slowest), "", "")


def hard(_: Path) -> None:
    folder = SUITES / "hard"
    if not is_there("the hard tests", folder, *LKMM):
        return
    options = {"kernel": LKMM, "c11": RC11}
    runs = {test: simulate(*options.get(test.parent.name, []), test, observation=None) for test in sorted(folder.glob("*/*.litmus"))}
    for name in HARDEST:
        row(f"in full, {name.replace('+RW-', '').replace('RW-', '')}", runs[folder / f"kernel/{name}.litmus"], "", "")
    costs = [run.cost for run in runs.values() if run.cost]
    total = Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
    row(f"in full, the {len(costs)} of {len(runs)} hard tests that finish", total, "", "")


if __name__ == "__main__":
    if len(sys.argv) == 3 and sys.argv[1] == "write":
        write_all(Path(sys.argv[2]))
    else:
        run_parts([twelve, further, standard, models, symmetry, verdicts, locked, hard], __doc__)
