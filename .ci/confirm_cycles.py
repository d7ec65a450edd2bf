#!/usr/bin/env python3
"""Confirms the cycles of `memevents -json -explain`, edge by edge: confirm_cycles.py INDEX JSON

It shares nothing with the simulator. Communication is checked against the events' locations and values, after
checking that the candidate's rf and co are well formed. Program order, fences and dependencies are checked
against the text of the test.
"""
import itertools
import json
import re
import sys
from pathlib import Path
from typing import Any

Event = dict[str, Any]
BRANCH = re.compile(r"\bif\b|\b(b\.?(eq|ne)|cbn?z|j[a-z]+)\b", re.I)
STORE = re.compile(r"^(st[wbhdrl]|stxr|stlxr|s[wd]\b)", re.I)


def place(event: Event) -> str | None:
    words = event["action"].split(" ")
    return words[1].split("=")[0] if len(words) > 1 else None


def values(event: Event) -> list[str]:
    return event["action"].partition("=")[2].split(">")


def code_between(text: str, first: Event, last: Event) -> list[str]:
    """A thread's code, a line at a time, from one of its events to another."""
    lines = text.split("\n")[first["line"] - 1 : last["line"]]
    if re.match(r"\s*C\s", text):
        return [re.sub(r"/\*.*|//.*", "", line) for line in lines]
    cells = [re.sub(r"\(\*.*?\*\)|;.*", "", line).split("|") for line in lines]
    return [re.sub(r"^\s*(\w+:)?\s*", "", row[first["thread"]]) for row in cells if len(row) > first["thread"]]


def flows(text: str, first: Event, last: Event, into_branch: bool) -> bool:
    """Whether a register that the first event sets leads to the last one's line, or to a branch on the way."""
    is_c, tainted = bool(re.match(r"\s*C\s", text)), set()
    lines = code_between(text, first, last)
    for number, line in enumerate(lines):
        if is_c:
            names, targets = re.findall(r"\w+", line), re.findall(r"(\w+)\s*=[^=]", line)
        else:
            names = re.findall(r"\b[rxastg]\d+\b", re.sub(r"\b[WX](\d)", r"x\1", line))
            names += ["flags"] * bool(BRANCH.search(line) or re.match("csel", line, re.I))
            sets_second = re.match(r"swp|ldadd", line, re.I)
            targets = ["flags"] if re.match("cmp", line, re.I) else [] if STORE.match(line) else names[: 2 if sets_second else 1]
        uses = number == 0 or bool(tainted & set(names))
        if uses and (BRANCH.search(line) if into_branch else number == len(lines) - 1):
            return True
        if uses:
            tainted |= set(targets)
    return False


def is_well_formed(reason: dict[str, Any]) -> bool:
    events, co = reason["events"], {tuple(pair) for pair in reason["co"]}
    writes = [event for event in events if event["kind"] in ("write", "update")]
    reads = [event for event in events if event["kind"] in ("read", "update")]
    rivals = [(a["event"], b["event"]) for a, b in itertools.combinations(writes, 2) if place(a) == place(b)]
    sources = [[events[w] for w, r in reason["rf"] if r == read["event"]] for read in reads]
    return (
        all(((a, b) in co) != ((b, a) in co) for a, b in rivals)
        and all((a, d) in co for a, b in co for c, d in co if b == c)
        and all(len(own) == 1 and (place(own[0]), values(own[0])[-1]) == (place(read), values(read)[0]) for read, own in zip(reads, sources))
    )


def holds(text: str, reason: dict[str, Any], link: dict[str, Any]) -> bool:
    a, b = (link["to"], link["from"]) if link["inverse"] else (link["from"], link["to"])
    pair, relation, fence = [a["event"], b["event"]], link["relation"].removesuffix("-pick"), link["fence"]
    if relation in ("rf", "co"):
        return place(a) == place(b) and pair in reason[relation]
    if relation == "fr":
        return place(a) == place(b) and any(r == pair[0] and [w, pair[1]] in reason["co"] for w, r in reason["rf"])
    ordered = [a, fence, b] if fence else [a, b]
    if not all(x["thread"] == y["thread"] is not None and x["event"] < y["event"] for x, y in itertools.pairwise(ordered)):
        return False
    if not all(event["code"] in " ".join(" ".join(text.split("\n")[event["line"] - 1 :]).split()) for event in ordered):
        return False
    if relation in ("addr", "data", "ctrl"):
        return flows(text, a, b, relation == "ctrl")
    if relation in ("rmw", "amo", "lxsx"):
        return place(a) == place(b)
    if relation == "rcu-rscs":
        return "rcu_read_lock" in a["code"] and "rcu_read_unlock" in b["code"]
    return relation == "po" and (not fence or fence["kind"] == "fence")


def main(index: Path, log: Path) -> int:
    texts = [(index.parent / line).read_text(errors="replace") for line in index.read_text().split("\n") if line and line[0] != "#"]
    by_name = {text.split()[1].removesuffix(".litmus"): text for text in texts}
    tests = cycles = paths = unreachable = 0
    faults: list[str] = []
    for result in map(json.loads, log.read_text().splitlines()):
        why, name = result["explanation"], result["test"]
        if not result["condition"].startswith("forall") and (result["observation"] == "Never") == (why["verdict"] == "allowed"):
            faults.append(f"{name}: the explanation contradicts the verdict")
        unreachable += why["verdict"] == "unreachable"
        tests += why["verdict"] == "forbidden"
        if why["verdict"] == "forbidden" and not why["reasons"]:
            faults.append(f"{name}: no reason")
        for reason in why["reasons"]:
            links = reason["cycle"]
            joined = [a["to"]["event"] == b["from"]["event"] for a, b in zip(links, links[1:] + links[:1])]
            # An `empty` axiom is broken by a pair, which need not be on a cycle.
            is_path = reason["demands"] == "empty" and links and not joined[-1]
            cycles, paths = cycles + (not is_path), paths + bool(is_path)
            if not links or not all(joined[:-1] if is_path else joined) or not is_well_formed(reason):
                faults.append(f"{name}: {reason['axiom']} has no cycle in a well-formed candidate")
            faults += [f"{name}: {link['relation']} from {link['from']['code']} to {link['to']['code']}" for link in links if not holds(by_name[name], reason, link)]
    print(*faults[:20], f"{tests} forbidden outcomes, by {cycles} cycles and {paths} paths; {unreachable} unreachable; {len(faults)} faults", sep="\n")
    return int(bool(faults) or not cycles)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
