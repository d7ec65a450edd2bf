#!/usr/bin/env python3
"""Benchmarks the hardware runner, and prints rows of a markdown table: [weak|compiled|first|coverage|logs]... [--tests N]

Our commands and the peers are found on PATH. Nothing else may run meanwhile.
"""
import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT, cap_memory, row

SEED = 2027
PPO_CONF = "-arch X86_64 -num false -mode ppo -nprocs 2 -size 6 -safe PodR*,Pod*W,Fre,Rfe,Wse,MFencedWR -relax PodWR,Rfi"
LITMUS7_SETTINGS = [
    "-mach x86_64 -stride 133 -preload custom",
    "-mach x86_64 -stride 133 -barrier userfence -preload no",
    "-mach x86_64",
    "-mach x86_64 -barrier timebase -stride 31",
    "-mach x86_64 -barrier timebase -stride 31 -preload custom",
    "-mach x86_64 -barrier none -preload no",
    "-mach x86_64 -mode presi",
]
# litmus7's custom preloading needs hints that a test in C lacks.
LITMUS7_C_SETTINGS = [
    f"-c11 true -ccopts -O2 -mach x86_64 -barrier {barrier} -preload {preload} -stride {stride}"
    for barrier in ("user", "userfence", "timebase", "none")
    for preload in ("no", "random")
    for stride in (1, 31, 133)
] + ["-c11 true -ccopts -O2 -mach x86_64 -mode presi"]
PAIRS_OF_C_RUNS = 15
BATCH_OF_C_TESTS = 128
SECONDS = 0.5


def output(*command: object, check: bool = True) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=600, check=check, preexec_fn=cap_memory)
    return done.stdout


def timed(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    text = output(*command)
    return time.perf_counter() - start, text


def states(log: str) -> dict[frozenset[str], int]:
    """The states of a log's one test, with their counts."""
    rows = re.findall(r"(?m)^(?:(\d+) *[:*]>)?((?: ?\S+=\S+;)+)$", log)
    return {frozenset(re.sub(r"[][]", "", state).split()): int(count or 1) for count, state in rows}


def weak_rate(sc: dict[frozenset[str], int], *command: object) -> float:
    """Outcomes that are not SC, for each second of the whole process."""
    seconds, log = timed(*command)
    return sum(count for state, count in states(log).items() if state not in sc) / seconds


def litmus7_command(test: Path, settings: str, folder: Path) -> list[object]:
    """Builds litmus7's program for a test, and gives the command that runs it for about SECONDS."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    output("litmus7", *settings.split(), "-a", 2, "-o", folder, test)
    output("make", "-s", "-j2", "-C", folder)
    program = next(folder.glob("*.exe"))
    trial, _ = timed(program, "-r", 10)
    return [program, "-r", max(10, round(10 * SECONDS / trial))]


def litmus7_rate(test: Path, sc: dict[frozenset[str], int], settings: str, folder: Path) -> float:
    """litmus7's rate, its compilation not counted."""
    return weak_rate(sc, *litmus7_command(test, settings, folder))


def weak(scratch: Path, count: int) -> None:
    if not (shutil.which("litmus7") and shutil.which("diy7")):
        return print("skipped: weak outcomes need litmus7 and diy7", file=sys.stderr)
    # diy7's tests carry the hints that litmus7's custom preloading works from. Both runners get the same files.
    (scratch / "ppo").mkdir()
    output("diy7", *PPO_CONF.split(), "-o", scratch / "ppo")
    verdicts = [json.loads(line) for line in output("memevents", "-json", scratch / "ppo").splitlines()]
    names = sorted(verdict["test"] for verdict in verdicts if verdict["observation"] != "Never" and verdict["test"] != "SB")
    ratios = {}
    for name in ["SB", *random.Random(SEED).sample(names, min(count, len(names)))]:
        test = scratch / "ppo" / f"{name}.litmus"
        sc = states(output("memevents", "-model", "sc", test))
        theirs, setting = max((litmus7_rate(test, sc, each, scratch / "c"), each) for each in LITMUS7_SETTINGS)
        ours = weak_rate(sc, "litmus", "-a", 2, "-time", SECONDS, test)
        # A run that saw nothing counts as if it had seen one.
        ratio = ours / max(theirs, 1 / SECONDS)
        print(f"{name}: {ours:,.0f}/s against {theirs:,.0f}/s ({setting}), {ratio:,.1f}x", file=sys.stderr)
        if name == "SB":
            row("weak outcomes a second, SB", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ratio:,.0f}x")
        else:
            ratios[name] = ratio
    if ratios:
        worst = min(ratios, key=lambda name: ratios[name])
        what = f"weak outcomes a second, {len(ratios)} of {len(names)} two-thread tests"
        row(f"{what}: geometric mean", "", "", f"{statistics.geometric_mean(ratios.values()):,.0f}x")
        row(f"{what}: the worst, {worst}", "", "", f"{ratios[worst]:,.1f}x")


def compiled(scratch: Path, _: int) -> None:
    test = ROOT / "litmus-tests/c/SB+rel+acq.litmus"
    sc = states(output("memevents", "-model", "sc", test))
    what = "weak outcomes a second, SB in C with release and acquire"
    # Our compilation is counted.
    our_command = ["litmus", "-a", 2, "-time", SECONDS, test]
    if shutil.which("litmus7"):
        folder = scratch / "c"
        setting = max(LITMUS7_C_SETTINGS, key=lambda each: litmus7_rate(test, sc, each, folder))
        their_command = litmus7_command(test, setting, folder)
        # The two take turns, since a host moves a guest's CPUs nearer and further apart.
        ours, theirs = [], []
        for _ in range(PAIRS_OF_C_RUNS):
            ours.append(weak_rate(sc, *our_command))
            theirs.append(max(weak_rate(sc, *their_command), 1 / SECONDS))
        ratios = sorted(our_rate / their_rate for our_rate, their_rate in zip(ours, theirs))
        print(f"litmus7 ran with {setting}; the ratios: {' '.join(f'{ratio:.1f}' for ratio in ratios)}", file=sys.stderr)
        row(what, f"{statistics.median(ours):,.0f}", f"{statistics.median(theirs):,.0f}", f"{statistics.median(ratios):,.0f}x")
    else:
        row(what, f"{weak_rate(sc, *our_command):,.0f}", "", "")

    copies = [scratch / f"SB{number}.litmus" for number in range(BATCH_OF_C_TESTS)]
    for copy in copies:
        copy.write_text(test.read_text().replace("SB+rel+acq", copy.stem))
    together, _ = timed("litmus", "-s", 1, *copies)
    apart = sum(timed("litmus", "-s", 1, copy)[0] for copy in copies)
    times = f"{together:.2f} s; {apart:.2f} s"
    row(f"litmus, {len(copies)} tests in C: as one batch; one at a time", times, "", f"{apart / together:.1f}x")


def first(scratch: Path, _: int) -> None:
    test = scratch / "SB.litmus"
    test.write_text(output("diy", "-arch", "X86_64", "-cycle", "PodWR Fre PodWR Fre"))
    runs = [timed("litmus", "-until-seen", test) for _ in range(21)]
    assert all("\nOk\n" in log for _, log in runs)
    times = sorted(seconds for seconds, _ in runs)
    row("SB, start to exit after three weak outcomes: median, worst", f"{times[10] * 1e3:.1f} ms, {times[-1] * 1e3:.1f} ms", "", "")


def random_program(name: str, rng: random.Random) -> str:
    """Two or three threads of two to four accesses. Every load and every location is observed."""
    locations, stores, observed, threads = "xyz"[: rng.randint(2, 3)], dict.fromkeys("xyz", 0), [], []
    for thread in range(rng.randint(2, 3)):
        code = []
        for register in ["ax", "bx", "cx", "dx"][: rng.randint(2, 4)]:
            location = rng.choice(locations)
            if rng.random() < 0.5:
                stores[location] += 1
                code.append(f"movl ${stores[location]},({location})")
            else:
                code.append(f"movl ({location}),%e{register}")
                observed.append(f"{thread}:r{register}")
        threads.append([f"P{thread}", *code, *[""] * (4 - len(code))])
    table = "".join(" | ".join(cells) + " ;\n" for cells in zip(*threads))
    return f"X86_64 {name}\n{{ }}\n{table}locations [{'; '.join([*observed, *locations])};]\n"


def coverage(scratch: Path, count: int) -> None:
    seed = random.randrange(10**6)
    rng, folder = random.Random(seed), scratch / "random"
    folder.mkdir()
    for number in range(2 * count):
        (folder / f"R{number:03}.litmus").write_text(random_program(f"R{number:03}", rng))
    result = json.loads(output("litmus", "-a", 2, "-time", 0.4, "-check", "-json", folder).splitlines()[-1])
    share = f"{result['seen']} of {result['allowed']}, {result['seen'] / result['allowed']:.2%}"
    row(f"TSO states seen in {result['tests']} random programs (seed {seed}), 0.4 s each", share, "", "")


def logs(scratch: Path, _: int) -> None:
    test = scratch / "IRIW.litmus"
    test.write_text(output("diy", "-arch", "X86_64", "-name", "NAME", "-cycle", "Rfe PodRR Fre Rfe PodRR Fre"))
    hardware, model = scratch / "hardware.log", scratch / "model.log"
    entries = {hardware: output("litmus", test), model: output("memevents", test)}
    for tests in (2_000, 20_000):
        for path, entry in entries.items():
            path.write_text("".join(entry.replace("NAME", f"T{number}") for number in range(tests)))
        for command, peer, other in (("sum", "msum7", hardware), ("compare", "mcompare7", model)):
            ours = min(timed("litmuskit", command, hardware, other)[0] for _ in range(3))
            theirs = timed(peer, hardware, other)[0] if shutil.which(peer) else None
            against = (f"{theirs:.2f} s", f"{theirs / ours:.0f}x") if theirs else ("", "")
            row(f"{command}, two logs of {tests:,} tests", f"{ours:.3f} s", *against)


def main() -> None:
    parts = {part.__name__: part for part in (weak, compiled, first, coverage, logs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--tests", type=int, default=20)
    options = parser.parse_args()
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), options.tests)


if __name__ == "__main__":
    main()
