#!/usr/bin/env python3
"""Writes seeded random RISC-V tests of one thread into a folder: narrow_programs.py FOLDER

Their numbers lie near the edges of 32 bits, where RV32 and RV64 part.
"""
import random
import sys
from pathlib import Path

TESTS = 600
REGISTERS = ["x6", "x7", "x8"]
NUMBERS = [0, 1, -1, 3, 7, -7, 31, 33, 255, 0x7FF, 0x800, 0xFFFF, 0x10000, 0x7FFFFFFF, 0x7FFFF800, -0x80000000]
ON_REGISTERS = "add sub mul and or xor slt sltu sll srl sra mulh div divu rem remu".split()
ON_CONSTANTS = "addi andi ori xori slti sltiu".split()
SHIFTS = "slli srli srai".split()
BRANCHES = "beq bne blt bge bltu bgeu".split()
UPDATES = "amoswap amoadd amoand amoor amoxor amomin amomax amominu amomaxu".split()


def statement(draw: random.Random, label: str) -> list[str]:
    to, left, right = (draw.choice(REGISTERS) for _ in range(3))
    choices = [
        [f"{draw.choice(ON_REGISTERS)} {to},{left},{right}"],
        [f"{draw.choice(ON_CONSTANTS)} {to},{left},{draw.choice([-2048, -1, 1, 2047])}"],
        [f"{draw.choice(SHIFTS)} {to},{left},{draw.choice([0, 1, 16, 31, 32])}"],
        [f"{draw.choice(['sext.b', 'sext.h', 'zext.h'])} {to},{left}"],
        [f"li {to},{draw.choice(NUMBERS)}"],
        [f"lui {to},{draw.choice([1, 0x7FFFF, 0x80000])}"],
        [f"{draw.choice(['lw', 'lh', 'lhu', 'lb', 'lbu'])} {to},0(x5)"],
        [f"{draw.choice(['sw', 'sh', 'sb'])} {left},0(x5)"],
        [f"{draw.choice(UPDATES)}.w {to},{left},(x5)"],
        [f"{draw.choice(BRANCHES)} {left},{right},{label}", f"li {to},5", f"{label}:"],
    ]
    return draw.choice(choices)


def test(number: int) -> str:
    draw = random.Random(number)
    registers = " ".join(f"int64_t 0:{name}={draw.choice(NUMBERS)};" for name in REGISTERS)
    lines = [line for index in range(3) for line in statement(draw, f"L{index}")]
    code = "".join(f"{line};\n" for line in lines)
    shown = " ".join(f"0:{name};" for name in REGISTERS)
    return f"RISCV N{number}\n{{ x={draw.choice(NUMBERS)}; 0:x5=x; {registers} }}\nP0;\n{code}locations [x; {shown}]\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    for number in range(TESTS):
        (folder / f"N{number}.litmus").write_text(test(number))
