"""Locks and counters for N threads, as litmus tests for each architecture and for the kernel's model.

Thread i adds i + 1 to `count`, and each test's `exists` outcome, that an addition is lost, is Never. Those that are
named as in ../shared/tools/algorithms make the same accesses as the C ones there, with pointers for indices.
"""

from collections.abc import Callable
from itertools import zip_longest

from assembly import TARGETS, Order, Thread

# A node of a queue lock is two words: whether its thread waits, and then its heir.
HEIR_OFFSET = 8


def add_to_count(t: Thread) -> None:
    t.load("c", "&count")
    t.add("c", "c", t.number + 1)
    t.store("&count", "c")


def wait_for(t: Thread, at: str, value: str | int, order: Order) -> None:
    again = t.here()
    t.load("seen", at, order)
    t.jump_if("seen", False, value, again)


def ticket_lock(t: Thread) -> None:
    t.fetch_add("ticket", "&next", 1, Order.RELAXED)
    wait_for(t, "&owner", "ticket", Order.ACQUIRE)
    add_to_count(t)
    t.add("ticket", "ticket", 1)
    t.store("&owner", "ticket", Order.RELEASE)


def ttas_lock(t: Thread) -> None:
    again = t.here()
    wait_for(t, "&held", 0, Order.RELAXED)
    t.swap("old", "&held", 1, Order.ACQUIRE)
    t.jump_if("old", False, 0, again)
    add_to_count(t)
    t.store("&held", 0, Order.RELEASE)


def cas_lock(t: Thread) -> None:
    again = t.here()
    t.compare_swap("old", "&held", 0, 1, Order.ACQUIRE)
    t.jump_if("old", False, 0, again)
    add_to_count(t)
    t.store("&held", 0, Order.RELEASE)


def clh_lock(t: Thread) -> None:
    node = f"&node{t.number + 1}"
    t.store(node, 1)
    t.swap("before", "&last", node, Order.BOTH)
    wait_for(t, "before", 0, Order.ACQUIRE)
    add_to_count(t)
    t.store(node, 0, Order.RELEASE)


def mcs_lock(t: Thread) -> None:
    node = f"&node{t.number + 1}"
    taken, hand_over, end = t.label(), t.label(), t.label()
    t.store(node, 1)
    t.swap("before", "&tail", node, Order.BOTH)
    t.jump_if("before", True, 0, taken)
    t.add("link", "before", HEIR_OFFSET)
    t.store("link", node, Order.RELEASE)
    wait_for(t, node, 0, Order.ACQUIRE)
    t.place(taken)
    add_to_count(t)
    t.add("link", node, HEIR_OFFSET)
    t.load("heir", "link", Order.ACQUIRE)
    t.jump_if("heir", False, 0, hand_over)
    t.compare_swap("old", "&tail", node, 0, Order.RELEASE)
    t.jump_if("old", True, node, end)
    again = t.here()
    t.load("heir", "link", Order.ACQUIRE)
    t.jump_if("heir", True, 0, again)
    t.place(hand_over)
    t.store("heir", 0, Order.RELEASE)
    t.place(end)


def fetch_add(t: Thread) -> None:
    t.fetch_add("old", "&count", t.number + 1, Order.RELAXED)


def cas_counter(t: Thread) -> None:
    """A failed attempt is retried with the value that it found, as compilers do."""
    t.load("old", "&count")
    again = t.here()
    t.add("expected", "old", 0)
    t.add("new", "old", t.number + 1)
    t.compare_swap("old", "&count", "expected", "new", Order.RELAXED)
    t.jump_if("old", False, "expected", again)


IN_ASSEMBLY: dict[str, Callable[[Thread], None]] = {
    write.__name__.replace("_", "-"): write
    for write in (ticket_lock, ttas_lock, cas_lock, clh_lock, mcs_lock, fetch_add, cas_counter)
}


def condition(threads: int) -> str:
    return f"exists (~count={threads * (threads + 1) // 2})\n"


def declaration(place: str) -> str:
    if place.startswith("node"):
        return f"int64_t {place}[2];"
    # The queue of a CLH lock starts with a node that belongs to no thread.
    return "int64_t node0[2]; int64_t *last = &node0;" if place == "last" else f"int64_t {place};"


def assembly_test(name: str, target: str, algorithm: str, threads: int) -> str:
    columns = [TARGETS[target](number) for number in range(threads)]
    for t in columns:
        IN_ASSEMBLY[algorithm](t)
    operands = {str(operand) for t in columns for operand in t.allocated}
    places = sorted(operand[1:] for operand in operands if operand.startswith("&"))
    initial = [*map(declaration, places), *(entry for t in columns for entry in t.initial_state())]
    rows = zip_longest(*([f"P{t.number}", *t.lines] for t in columns), fillvalue="")
    table = "".join(" | ".join(row) + " ;\n" for row in rows)
    return f"{columns[0].architecture} {name}\n{{ {' '.join(initial)} }}\n{table}{condition(threads)}"


# For each algorithm, the parameters beside `count`, and the body. ME is the thread's number, from 1.
COUNT = "int c = READ_ONCE(*count); WRITE_ONCE(*count, c + ME);"
IN_KERNEL_C = {
    "ticket-lock": (
        "atomic_t *next, int *owner",
        f"int t = atomic_fetch_add_relaxed(1, next); while (smp_load_acquire(owner) != t) {{ }} {COUNT}"
        " smp_store_release(owner, t + 1);",
    ),
    "ttas-lock": (
        "int *held",
        f"for (;;) {{ while (READ_ONCE(*held)) {{ }} if (!xchg_acquire(held, 1)) break; }} {COUNT} smp_store_release(held, 0);",
    ),
    "cas-lock": ("int *held", f"while (cmpxchg_acquire(held, 0, 1)) {{ }} {COUNT} smp_store_release(held, 0);"),
    "clh-lock": (
        "int *tail, int *waits",
        f"WRITE_ONCE(waits[ME], 1); int before = xchg(tail, ME); while (smp_load_acquire(&waits[before])) {{ }} {COUNT}"
        " smp_store_release(&waits[ME], 0);",
    ),
    "mcs-lock": (
        "int *tail, int *waits, int *after",
        "WRITE_ONCE(waits[ME], 1); int before = xchg(tail, ME);"
        f" if (before) {{ smp_store_release(&after[before], ME); while (smp_load_acquire(&waits[ME])) {{ }} }} {COUNT}"
        " int heir = smp_load_acquire(&after[ME]); if (heir || cmpxchg_release(tail, ME, 0) != ME) {"
        " if (!heir) do { heir = smp_load_acquire(&after[ME]); } while (!heir); smp_store_release(&waits[heir], 0); }",
    ),
    "cas-counter": (
        "",
        "int old = READ_ONCE(*count);"
        " for (;;) { int found = cmpxchg_relaxed(count, old, old + ME); if (found == old) break; old = found; }",
    ),
    "spin-lock": ("spinlock_t *lock", f"spin_lock(lock); {COUNT} spin_unlock(lock);"),
    "spin-trylock": ("spinlock_t *lock", f"while (!spin_trylock(lock)) {{ }} {COUNT} spin_unlock(lock);"),
}


def kernel_test(name: str, algorithm: str, threads: int) -> str:
    others, body = IN_KERNEL_C[algorithm]
    parameters = ", ".join(filter(None, [others, "int *count"]))
    arrays = " ".join(f"int {array}[{threads + 1}];" for array in ("waits", "after") if array in others)
    functions = "".join(f"P{i}({parameters}) {{\n  {body.replace('ME', str(i + 1))}\n}}\n" for i in range(threads))
    return f"C {name}\n{{ {arrays} }}\n{functions}{condition(threads)}"


def test(target: str, algorithm: str, threads: int) -> str:
    """`target` is one of TARGETS, or "kernel"."""
    name = f"{algorithm}-{threads}-{target}"
    return kernel_test(name, algorithm, threads) if target == "kernel" else assembly_test(name, target, algorithm, threads)
