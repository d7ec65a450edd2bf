"""Seeded random litmus tests, so that benchmarks include inputs that nothing was tuned to."""

import random
from dataclasses import dataclass, field
from pathlib import Path

LOCATIONS = "xyz"


@dataclass
class Thread:
    """One thread's code as it grows. Registers that hold a loaded value are observed."""

    number: int
    rng: random.Random
    code: list[str] = field(default_factory=list)
    loaded: list[int] = field(default_factory=list)
    open_label: str | None = None

    def fresh(self) -> int:
        self.loaded.append(len(self.loaded) + 1)
        return self.loaded[-1]

    def earlier(self, chance: float) -> int | None:
        return self.rng.choice(self.loaded) if self.loaded and self.rng.random() < chance else None

    def branch(self, compare: list[str], jump: str) -> None:
        if self.open_label is None:
            self.open_label = f"L{self.number}{len(self.code)}"
            self.code += [*compare, f"{jump}{self.open_label}"]

    def land(self) -> None:
        if self.open_label:
            self.code.append(f"{self.open_label}:")
        self.open_label = None


X86_REGISTERS = ["", "EAX", "EBX", "ECX", "EDX", "ESI", "EDI"]


def x86(t: Thread, place: int, value: int) -> None:
    memory, kind = f"[{LOCATIONS[place]}]", t.rng.random()
    if source := t.earlier(0.15):
        t.branch([f"CMP {X86_REGISTERS[source]},$1"], t.rng.choice(["JE ", "JNE "]))
    if kind < 0.4:
        t.code.append(f"MOV {memory},${value}")
    elif kind < 0.85:
        t.code.append(f"MOV {X86_REGISTERS[t.fresh()]},{memory}")
    else:
        register = X86_REGISTERS[t.fresh()]
        t.code += [f"MOV {register},${value}", f"XCHG {memory},{register}"]
    if t.rng.random() < 0.15:
        t.code.append("MFENCE")


def ppc(t: Thread, place: int, value: int) -> None:
    if source := t.earlier(0.15):
        t.branch([f"cmpwi r{source},1"], t.rng.choice(["beq ", "bne "]))
    source = t.earlier(0.25)
    t.code += [f"xor r15,r{source},r{source}"] if source else []
    indexed, address = ("x", f"r15,r2{place}") if source else ("", f"0(r2{place})")
    if t.rng.random() < 0.5:
        data = t.earlier(0.25)
        t.code += [f"xor r14,r{data},r{data}", f"addi r14,r14,{value}"] if data else [f"li r14,{value}"]
        t.code.append(f"stw{indexed} r14,{address}")
    else:
        t.code.append(f"lwz{indexed} r{t.fresh()},{address}")
    if t.rng.random() < 0.4:
        t.code.append(t.rng.choice(["sync", "lwsync", "lwsync", "isync", "eieio"]))


def aarch64(t: Thread, place: int, value: int) -> None:
    pick, base, kind = t.rng.choice, f"[X2{place}]", t.rng.random()
    if source := t.earlier(0.12):
        t.branch([], f"{pick(['CBZ', 'CBNZ'])} W{source},")
    if source := t.earlier(0.25):
        chosen = [f"CMP W{source},#1", "CSEL W15,WZR,WZR,EQ"]
        t.code += [*pick([[f"EOR W15,W{source},W{source}"], chosen]), f"ADD X16,X2{place},W15,SXTW"]
        base = "[X16]"
    data, stored = t.earlier(0.3), [f"MOV W14,#{value}"]
    if data:
        flowing = [f"EOR W14,W{data},W{data}", f"ADD W14,W14,#{value}"]
        stored = pick([flowing, [*stored, f"CMP W{data},#1", "CSEL W14,W14,W14,EQ"]])
    order = pick(["", "", "A", "L", "AL"])
    if kind < 0.35:
        t.code += [*stored, f"{pick(['STR', 'STR', 'STLR'])} W14,{base}"]
    elif kind < 0.72:
        t.code.append(f"{pick(['LDR', 'LDR', 'LDR', 'LDAR', 'LDAPR'])} W{t.fresh()},{base}")
    elif kind < 0.85:
        t.code += [*stored, f"{pick(['SWP', 'LDADD'])}{order} W14,{pick(['WZR', f'W{t.fresh()}'])},{base}"]
    elif kind < 0.93:
        t.code += [*stored, f"CAS{order} W{t.fresh()},W14,{base}"]
    else:
        t.code += [*stored, f"{pick(['LDXR', 'LDAXR'])} W{t.fresh()},{base}", f"{pick(['STXR', 'STLXR'])} W13,W14,{base}"]
    if t.rng.random() < 0.25:
        t.code.append(pick(["DMB SY", "DMB LD", "DMB ST", "ISB", "DSB ST"]))


def riscv(t: Thread, place: int, value: int) -> None:
    pick, base, kind = t.rng.choice, f"0(x2{place})", t.rng.random()
    if source := t.earlier(0.12):
        t.branch([], f"{pick(['beq', 'bne'])} x{source},x0,")
    if source := t.earlier(0.25):
        t.code += [f"xor x15,x{source},x{source}", f"add x16,x2{place},x15"]
        base = "0(x16)"
    data = t.earlier(0.3)
    stored = [f"xor x14,x{data},x{data}", f"ori x14,x14,{value}"] if data else [f"ori x14,x0,{value}"]
    orders = ["", "", ".aq", ".rl", ".aq.rl"]
    if kind < 0.38:
        t.code += [*stored, f"sw{pick(['', '', '.rl'])} x14,{base}"]
    elif kind < 0.76:
        t.code.append(f"lw{pick(['', '', '.aq'])} x{t.fresh()},{base}")
    elif kind < 0.9:
        t.code += [*stored, f"{pick(['amoswap', 'amoadd'])}.w{pick(orders)} x{t.fresh()},x14,{base}"]
    else:
        t.code += [*stored, f"lr.w{pick(orders)} x{t.fresh()},{base}", f"sc.w{pick(orders)} x{t.fresh()},x14,{base}"]
    if t.rng.random() < 0.25:
        t.code.append(pick(["fence.tso", f"fence {pick(['r', 'w', 'rw'])},{pick(['r', 'w', 'rw'])}"]))


# For each architecture: what adds an access, and the prefix of its registers' names.
ARCHITECTURES = {"X86": (x86, ""), "PPC": (ppc, "r"), "AArch64": (aarch64, "X"), "RISCV": (riscv, "x")}


def program(arch: str, name: str, rng: random.Random, threads: int, accesses: int, locations: int = 3) -> str:
    """A test of `threads` threads with up to `accesses` accesses each, which observes all that it loads."""
    add, prefix = ARCHITECTURES[arch]
    columns, values = [Thread(number, rng) for number in range(threads)], [0] * locations
    for t in columns:
        for _ in range(rng.randint(max(1, accesses - 1), accesses)):
            place = rng.randrange(locations)
            values[place] += 1
            add(t, place, values[place])
            if rng.random() < 0.6:
                t.land()
        t.land()
    bases = [f"{t.number}:{prefix}2{place}={LOCATIONS[place]};" for t in columns for place in range(locations)]
    rows = [[f"P{t.number}" for t in columns]]
    rows += [[t.code[row] if row < len(t.code) else "" for t in columns] for row in range(max(len(t.code) for t in columns))]
    observed = [f"{t.number}:{f'{prefix}{r}' if prefix else X86_REGISTERS[r]}" for t in columns for r in t.loaded]
    return "\n".join([
        f"{arch} {name}",
        "{ " + " ".join(bases if prefix else []) + " }",
        *(" | ".join(row) + " ;" for row in rows),
        f"locations [{' '.join(f'{place};' for place in [*observed, *LOCATIONS[:locations]])}]",
        "exists (x=1)\n",
    ])


def write_batch(folder: Path, arch: str, seed: int, count: int, threads: int, accesses: int, locations: int = 3) -> Path:
    """Writes `count` tests and their index, whose path it gives."""
    rng, names = random.Random(seed), [f"random-{seed}-{number}" for number in range(count)]
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / f"{name}.litmus").write_text(program(arch, name, rng, threads, accesses, locations))
    (folder / "@all").write_text("".join(f"{name}.litmus\n" for name in names))
    return folder / "@all"
