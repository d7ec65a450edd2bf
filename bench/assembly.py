"""Writes a thread for each architecture from the same few operations, as a compiler would.

Every value has 64 bits. An operand is the name of a variable, `&place` for an address, or a number. Each gets a
register of its own, and addresses and numbers are put there by the initial state.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Flag

Operand = str | int


class Order(Flag):
    RELAXED = 0
    ACQUIRE = 1
    RELEASE = 2
    BOTH = 3


class Thread(ABC):
    """The code of one thread as it grows."""

    architecture: str
    registers: list[str]

    def __init__(self, number: int) -> None:
        self.number = number
        self.lines: list[str] = []
        self.allocated: dict[Operand, str] = {}
        self.labels = 0

    def register(self, operand: Operand) -> str:
        if operand not in self.allocated:
            self.allocated[operand] = self.registers[len(self.allocated)]
        return self.allocated[operand]

    def initial_state(self) -> list[str]:
        entries = []
        for operand, register in self.allocated.items():
            if isinstance(operand, int) or operand.startswith("&"):
                entries.append(f"{self.number}:{register.lstrip('%')}={str(operand).lstrip('&')};")
        return entries

    def label(self) -> str:
        self.labels += 1
        return f"L{self.number}x{self.labels}"

    def place(self, label: str) -> str:
        self.lines.append(f"{label}:")
        return label

    def here(self) -> str:
        return self.place(self.label())

    def emit(self, *lines: str, **operands: Operand) -> None:
        """Adds lines, with each operand's register where its name stands in braces."""
        registers = {name: self.register(operand) for name, operand in operands.items()}
        self.lines += [line.format(**registers) for line in lines if line]

    @abstractmethod
    def add(self, to: str, value: Operand, amount: int) -> None: ...

    @abstractmethod
    def jump_if(self, left: Operand, is_equal: bool, right: Operand, label: str) -> None: ...

    @abstractmethod
    def load(self, to: str, at: str, order: Order = Order.RELAXED) -> None: ...

    @abstractmethod
    def store(self, at: str, value: Operand, order: Order = Order.RELAXED) -> None: ...

    @abstractmethod
    def swap(self, old: str, at: str, value: Operand, order: Order) -> None: ...

    @abstractmethod
    def fetch_add(self, old: str, at: str, amount: int, order: Order) -> None: ...

    @abstractmethod
    def compare_swap(self, old: str, at: str, expected: Operand, value: Operand, order: Order) -> None:
        """It is strong: it stores unless `old` gets something other than `expected`."""


class Reserving(Thread):
    """Makes each atomic operation of a reserved load and a conditional store."""

    @abstractmethod
    def reserve(self, to: str, at: str, order: Order) -> None: ...

    @abstractmethod
    def store_or_retry(self, at: str, value: Operand, order: Order, again: str) -> None: ...

    def before_atomic(self, order: Order) -> None:
        """Adds a fence, where the accesses cannot carry the order."""

    def after_atomic(self, order: Order) -> None:
        """Likewise."""

    def update(self, old: str, at: str, value: Operand, order: Order, between: Callable[[str], None]) -> None:
        """`between` adds what follows the load, and gets a label that skips the store."""
        self.before_atomic(order)
        again, end = self.here(), self.label()
        self.reserve(old, at, order)
        between(end)
        self.store_or_retry(at, value, order, again)
        self.place(end)
        self.after_atomic(order)

    def swap(self, old: str, at: str, value: Operand, order: Order) -> None:
        self.update(old, at, value, order, lambda _: None)

    def fetch_add(self, old: str, at: str, amount: int, order: Order) -> None:
        self.update(old, at, "sum", order, lambda _: self.add("sum", old, amount))

    def compare_swap(self, old: str, at: str, expected: Operand, value: Operand, order: Order) -> None:
        self.update(old, at, value, order, lambda end: self.jump_if(old, False, expected, end))


def mark(order: Order, acquire: str, release: str) -> str:
    """The letters that an instruction has for an order."""
    return (acquire if Order.ACQUIRE in order else "") + (release if Order.RELEASE in order else "")


class AArch64Exclusive(Reserving):
    architecture = "AArch64"
    registers = [f"X{number}" for number in range(20)]

    def add(self, to: str, value: Operand, amount: int) -> None:
        self.emit(f"ADD {{to}},{{value}},#{amount}", to=to, value=value)

    def jump_if(self, left: Operand, is_equal: bool, right: Operand, label: str) -> None:
        self.emit("CMP {left},{right}", f"B.{'EQ' if is_equal else 'NE'} {label}", left=left, right=right)

    def load(self, to: str, at: str, order: Order = Order.RELAXED) -> None:
        self.emit(f"LD{mark(order, 'A', '')}R {{to}},[{{at}}]", to=to, at=at)

    def store(self, at: str, value: Operand, order: Order = Order.RELAXED) -> None:
        self.emit(f"ST{mark(order, '', 'L')}R {{value}},[{{at}}]", at=at, value=value)

    def reserve(self, to: str, at: str, order: Order) -> None:
        self.emit(f"LD{mark(order, 'A', '')}XR {{to}},[{{at}}]", to=to, at=at)

    def store_or_retry(self, at: str, value: Operand, order: Order, again: str) -> None:
        self.emit(f"ST{mark(order, '', 'L')}XR W20,{{value}},[{{at}}]", f"CBNZ W20,{again}", at=at, value=value)


class AArch64Lse(AArch64Exclusive):
    def swap(self, old: str, at: str, value: Operand, order: Order) -> None:
        self.emit(f"SWP{mark(order, 'A', 'L')} {{value}},{{old}},[{{at}}]", old=old, at=at, value=value)

    def fetch_add(self, old: str, at: str, amount: int, order: Order) -> None:
        self.emit(f"LDADD{mark(order, 'A', 'L')} {{amount}},{{old}},[{{at}}]", old=old, at=at, amount=amount)

    def compare_swap(self, old: str, at: str, expected: Operand, value: Operand, order: Order) -> None:
        swap = f"CAS{mark(order, 'A', 'L')} {{old}},{{value}},[{{at}}]"
        self.emit("MOV {old},{expected}", swap, old=old, at=at, expected=expected, value=value)


class Power(Reserving):
    architecture = "PPC"
    registers = [f"r{number}" for number in range(3, 23)]

    def add(self, to: str, value: Operand, amount: int) -> None:
        self.emit(f"addi {{to}},{{value}},{amount}", to=to, value=value)

    def jump_if(self, left: Operand, is_equal: bool, right: Operand, label: str) -> None:
        self.emit("cmpd {left},{right}", f"b{'eq' if is_equal else 'ne'} {label}", left=left, right=right)

    def load(self, to: str, at: str, order: Order = Order.RELAXED) -> None:
        self.emit("ld {to},0({at})", mark(order, "lwsync", ""), to=to, at=at)

    def store(self, at: str, value: Operand, order: Order = Order.RELAXED) -> None:
        self.emit(mark(order, "", "lwsync"), "std {value},0({at})", at=at, value=value)

    def before_atomic(self, order: Order) -> None:
        self.emit(mark(order, "", "lwsync"))

    def after_atomic(self, order: Order) -> None:
        self.emit(mark(order, "isync", ""))

    def reserve(self, to: str, at: str, order: Order) -> None:
        self.emit("ldarx {to},0,{at}", to=to, at=at)

    def store_or_retry(self, at: str, value: Operand, order: Order, again: str) -> None:
        self.emit("stdcx. {value},0,{at}", f"bne {again}", at=at, value=value)


class RiscV(Reserving):
    architecture = "RISCV"
    registers = [f"x{number}" for number in range(5, 25)]

    def add(self, to: str, value: Operand, amount: int) -> None:
        self.emit(f"addi {{to}},{{value}},{amount}", to=to, value=value)

    def jump_if(self, left: Operand, is_equal: bool, right: Operand, label: str) -> None:
        self.emit(f"b{'eq' if is_equal else 'ne'} {{left}},{{right}},{label}", left=left, right=right)

    def load(self, to: str, at: str, order: Order = Order.RELAXED) -> None:
        self.emit("ld {to},0({at})", mark(order, "fence r,rw", ""), to=to, at=at)

    def store(self, at: str, value: Operand, order: Order = Order.RELAXED) -> None:
        self.emit(mark(order, "", "fence rw,w"), "sd {value},0({at})", at=at, value=value)

    def reserve(self, to: str, at: str, order: Order) -> None:
        self.emit(f"lr.d{mark(order, '.aq', '')} {{to}},({{at}})", to=to, at=at)

    def store_or_retry(self, at: str, value: Operand, order: Order, again: str) -> None:
        self.emit(f"sc.d{mark(order, '', '.rl')} x25,{{value}},({{at}})", f"bnez x25,{again}", at=at, value=value)

    def swap(self, old: str, at: str, value: Operand, order: Order) -> None:
        self.emit(f"amoswap.d{mark(order, '.aq', '.rl')} {{old}},{{value}},({{at}})", old=old, at=at, value=value)

    def fetch_add(self, old: str, at: str, amount: int, order: Order) -> None:
        self.emit(f"amoadd.d{mark(order, '.aq', '.rl')} {{old}},{{amount}},({{at}})", old=old, at=at, amount=amount)


class X86(Thread):
    architecture = "X86_64"
    # cmpxchg needs rax.
    registers = ["%rbx", "%rcx", "%rdx", "%rsi", "%rdi", *(f"%r{number}" for number in range(8, 16))]

    def add(self, to: str, value: Operand, amount: int) -> None:
        self.emit(f"leaq {amount}({{value}}),{{to}}", to=to, value=value)

    def jump_if(self, left: Operand, is_equal: bool, right: Operand, label: str) -> None:
        self.emit("cmpq {right},{left}", f"j{'e' if is_equal else 'ne'} {label}", left=left, right=right)

    def load(self, to: str, at: str, order: Order = Order.RELAXED) -> None:
        self.emit("movq ({at}),{to}", to=to, at=at)

    def store(self, at: str, value: Operand, order: Order = Order.RELAXED) -> None:
        self.emit("movq {value},({at})", at=at, value=value)

    def swap(self, old: str, at: str, value: Operand, order: Order) -> None:
        self.emit("movq {value},{old}", "xchgq {old},({at})", old=old, at=at, value=value)

    def fetch_add(self, old: str, at: str, amount: int, order: Order) -> None:
        self.emit(f"movq ${amount},{{old}}", "lock xaddq {old},({at})", old=old, at=at)

    def compare_swap(self, old: str, at: str, expected: Operand, value: Operand, order: Order) -> None:
        lines = ["movq {expected},%rax", "lock cmpxchgq {value},({at})", "movq %rax,{old}"]
        self.emit(*lines, old=old, at=at, expected=expected, value=value)


TARGETS: dict[str, type[Thread]] = {
    "aarch64-lse": AArch64Lse,
    "aarch64-exclusive": AArch64Exclusive,
    "power": Power,
    "riscv": RiscV,
    "x86": X86,
}
