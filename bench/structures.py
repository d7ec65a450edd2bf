"""More algorithms in C, in the notation of ../shared/tools/algorithms, which writes each in its two forms.

Each is correct under RC11. In a body, STEP is the thread's number, from 1.
"""

from collections.abc import Callable
from typing import NamedTuple


class Algorithm(NamedTuple):
    # Each location's type, or type[length].
    places: dict[str, str]
    threads: list[str]
    # A location and the value that it always ends with, where None is the sum of the steps.
    final: tuple[str, int | None]


ATOMIC = "atomic_int"
WEAK_CAS = "atomic_compare_exchange_weak_explicit"
COUNT = "int c = *count; *count = c + STEP;"
FAIL = "STORE(bad, 1, RLX);"
NO_FAILURE = ("bad", 0)


def weak_counter(n: int) -> Algorithm:
    """The usual loop, which goes on with the value that a failed attempt found."""
    body = f"int old = LOAD(x, RLX); while (!{WEAK_CAS}(x, &old, old + STEP, RLX, RLX)) {{ }}"
    return Algorithm({"x": ATOMIC}, [body] * n, ("x", None))


def atomic_max(n: int) -> Algorithm:
    body = "int old = LOAD(x, RLX); while (old < STEP && !CAS(x, &old, STEP, RLX, RLX)) { }"
    return Algorithm({"x": ATOMIC}, [body] * n, ("x", n))


def cas_lock(n: int) -> Algorithm:
    body = f"int old; do {{ old = 0; }} while (!CAS(lock, &old, 1, ACQ, RLX)); {COUNT} STORE(lock, 0, REL);"
    return Algorithm({"lock": ATOMIC, "count": "int"}, [body] * n, ("count", None))


def array_lock(n: int) -> Algorithm:
    """Anderson's lock, in which each ticket has a flag of its own."""
    body = f"int t = ADD(next, 1, RLX); if (t) while (!LOAD(&go[t], ACQ)) {{ }} {COUNT} STORE(&go[t + 1], 1, REL);"
    return Algorithm({"next": ATOMIC, "go": f"{ATOMIC}[{n + 1}]", "count": "int"}, [body] * n, ("count", None))


def rw_lock(n: int) -> Algorithm:
    """The lock holds the number of readers, or -1 for a writer."""
    write = ("int old; do { old = 0; } while (!CAS(lock, &old, -1, ACQ, RLX));"
             " *a = STEP; *b = STEP; STORE(lock, 0, REL);")
    read = ("for (;;) { int old = LOAD(lock, RLX); if (old >= 0 && CAS(lock, &old, old + 1, ACQ, RLX)) break; }"
            f" int first = *a; if (first != *b) {FAIL} ADD(lock, -1, REL);")
    writers = n // 2
    places = {"lock": ATOMIC, "a": "int", "b": "int", "bad": ATOMIC}
    return Algorithm(places, [write] * writers + [read] * (n - writers), NO_FAILURE)


def seqlock(n: int) -> Algorithm:
    """Two writers, and the rest read."""
    write = ("int s; for (;;) { s = LOAD(seq, RLX); if (!(s & 1) && CAS(seq, &s, s + 1, ACQ, RLX)) break; }"
             " atomic_thread_fence(REL); STORE(a, STEP, RLX); STORE(b, STEP, RLX); STORE(seq, s + 2, REL);")
    read = ("int first; int second; for (;;) { int s = LOAD(seq, ACQ); if (s & 1) continue;"
            " first = LOAD(a, RLX); second = LOAD(b, RLX); atomic_thread_fence(ACQ); if (LOAD(seq, RLX) == s) break; }"
            f" if (first != second) {FAIL}")
    return Algorithm({"seq": ATOMIC, "a": ATOMIC, "b": ATOMIC, "bad": ATOMIC}, [write] * 2 + [read] * (n - 2), NO_FAILURE)


def filter_lock(n: int) -> Algorithm:
    """Peterson's lock for N threads."""
    def body(me: int) -> str:
        code = ""
        for level in range(1, n):
            is_rivalled = " || ".join(f"LOAD(&level[{other}], SC) >= {level}" for other in range(n) if other != me)
            code += (f"STORE(&level[{me}], {level}, SC); STORE(&victim[{level}], {me}, SC);"
                     f" while (({is_rivalled}) && LOAD(&victim[{level}], SC) == {me}) {{ }} ")
        return f"{code}{COUNT} STORE(&level[{me}], 0, SC);"

    places = {"level": f"{ATOMIC}[{n}]", "victim": f"{ATOMIC}[{n}]", "count": "int"}
    return Algorithm(places, [body(me) for me in range(n)], ("count", None))


def bakery(n: int) -> Algorithm:
    def body(me: int) -> str:
        others = [other for other in range(n) if other != me]
        code = f"STORE(&choosing[{me}], 1, SC); int mine = 0; int seen; "
        for other in others:
            code += f"seen = LOAD(&number[{other}], SC); if (seen > mine) mine = seen; "
        code += f"mine++; STORE(&number[{me}], mine, SC); STORE(&choosing[{me}], 0, SC); "
        for other in others:
            is_ahead = "seen <= mine" if other < me else "seen < mine"
            code += (f"while (LOAD(&choosing[{other}], SC)) {{ }}"
                     f" do {{ seen = LOAD(&number[{other}], SC); }} while (seen && {is_ahead}); ")
        return f"{code}{COUNT} STORE(&number[{me}], 0, SC);"

    places = {"choosing": f"{ATOMIC}[{n}]", "number": f"{ATOMIC}[{n}]", "count": "int"}
    return Algorithm(places, [body(me) for me in range(n)], ("count", None))


def reference_count(n: int) -> Algorithm:
    """The last thread to let go of an object overwrites it."""
    body = (f"if (*object) {FAIL}"
            f" if (ADD(dropped, 1, REL) == {n - 1}) {{ atomic_thread_fence(ACQ); *object = STEP; }}")
    return Algorithm({"dropped": ATOMIC, "object": "int", "bad": ATOMIC}, [body] * n, NO_FAILURE)


def linked_queue(n: int) -> Algorithm:
    """Michael and Scott's queue, with indices for pointers. Node 0 is the first dummy."""
    def put(me: int) -> str:
        return (f"item[{me}] = 1; int last; for (;;) {{ last = LOAD(tail, ACQ); int after = LOAD(&next[last], ACQ);"
                f" if (after) CAS(tail, &last, after, REL, RLX); else if (CAS(&next[last], &after, {me}, REL, RLX)) break; }}"
                f" CAS(tail, &last, {me}, REL, RLX);")

    get = ("int after; for (;;) { int first = LOAD(head, ACQ); after = LOAD(&next[first], ACQ);"
           f" if (!after || CAS(head, &first, after, REL, RLX)) break; }} if (after && item[after] != 1) {FAIL}")
    producers = (n + 1) // 2
    nodes = producers + 1
    places = {"head": ATOMIC, "tail": ATOMIC, "next": f"{ATOMIC}[{nodes}]", "item": f"int[{nodes}]", "bad": ATOMIC}
    return Algorithm(places, [put(i + 1) for i in range(producers)] + [get] * (n - producers), NO_FAILURE)


def deque(n: int) -> Algorithm:
    """Chase and Lev's deque. Its owner pushes three items and pops two, and each other thread tries to steal one."""
    claim = f"if (ADD(&taken[got], 1, RLX)) {FAIL}"
    pushes = "".join(f"STORE(&slot[{i}], {i + 1}, RLX); STORE(bottom, {i + 1}, REL); " for i in range(3))
    pops = ("for (int i = 0; i < 2; i++) { int b = LOAD(bottom, RLX) - 1; STORE(bottom, b, REL); atomic_thread_fence(SC);"
            " int t = LOAD(top, RLX); int got = 0; if (t <= b) got = LOAD(&slot[b], RLX);"
            " if (t >= b) { if (t == b && !CAS(top, &t, b + 1, SC, RLX)) got = 0; STORE(bottom, b + 1, REL); }"
            f" if (got) {{ {claim} }} }}")
    steal = ("int t = LOAD(top, ACQ); atomic_thread_fence(SC); if (t < LOAD(bottom, ACQ)) {"
             f" int got = LOAD(&slot[t], RLX); if (CAS(top, &t, t + 1, SC, RLX)) {{ if (!got) {FAIL} {claim} }} }}")
    places = {"top": ATOMIC, "bottom": ATOMIC, "slot": f"{ATOMIC}[3]", "taken": f"{ATOMIC}[4]", "bad": ATOMIC}
    return Algorithm(places, [pushes + pops] + [steal] * (n - 1), NO_FAILURE)


def hash_set(n: int) -> Algorithm:
    """Each thread probes for an empty bucket, from one of the first two."""
    def body(me: int) -> str:
        return (f"int i = {me % 2}; for (;;) {{ int old = 0; if (CAS(&bucket[i], &old, STEP, RLX, RLX)) break; i++; }}"
                f" if (i >= {n}) {FAIL}")

    return Algorithm({"bucket": f"{ATOMIC}[{n + 1}]", "bad": ATOMIC}, [body(me) for me in range(n)], NO_FAILURE)


def once(n: int) -> Algorithm:
    """One thread makes a value, and the others wait for it."""
    body = ("int old = LOAD(state, ACQ); if (!old && CAS(state, &old, 1, ACQ, ACQ)) { *value = STEP; STORE(state, 2, REL); }"
            f" else if (old != 2) while (LOAD(state, ACQ) != 2) {{ }} if (!*value) {FAIL}")
    return Algorithm({"state": ATOMIC, "value": "int", "bad": ATOMIC}, [body] * n, NO_FAILURE)


STRUCTURES: dict[str, Callable[[int], Algorithm]] = {
    write.__name__.replace("_", "-"): write
    for write in (weak_counter, atomic_max, cas_lock, array_lock, rw_lock, seqlock, filter_lock, bakery, reference_count,
                  linked_queue, deque, hash_set, once)
}
