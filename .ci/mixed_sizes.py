#!/usr/bin/env python3
"""Writes seeded X86_64 tests whose accesses overlap at different sizes: FOLDER COUNT"""
import random
import sys
from pathlib import Path

# The suffix of each size, and the names of three registers at that size.
SIZES = {1: ("b", ["al", "bl", "cl"]), 2: ("w", ["ax", "bx", "cx"]), 4: ("l", ["eax", "ebx", "ecx"])}


def access(rng: random.Random, thread: int, index: int) -> str:
    size = rng.choice(list(SIZES))
    suffix, registers = SIZES[size]
    place = f"{rng.randrange(0, 4, size)}(%{rng.choice(['rsi', 'rsi', 'rdi'])})"
    value = int.from_bytes(bytes([1 + 3 * thread + index] * size), "little")
    load, store = f"mov{suffix} {place},%{registers[index]}", f"mov{suffix} ${value},{place}"
    return rng.choice([load, load, load, store, store, store, f"lock add{suffix} $16,{place}"])


def main(folder: str, count: str) -> None:
    rng = random.Random(1)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(int(count)):
        threads = range(rng.randint(2, 3))
        rows = [[f"P{thread}" for thread in threads]]
        rows += [[access(rng, thread, index) for thread in threads] for index in range(5 - len(threads))]
        pointers = " ".join(f"{thread}:rsi=x; {thread}:rdi=y;" for thread in threads)
        shown = " ".join(f"{thread}:{register};" for thread in threads for register in ("rax", "rbx", "rcx"))
        table = "".join(" | ".join(row) + " ;\n" for row in rows)
        text = f"X86_64 mixed{number}\n{{ uint32_t x; uint32_t y; {pointers} }}\n{table}locations [x; y; {shown}]\n"
        Path(folder, f"mixed{number}.litmus").write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
