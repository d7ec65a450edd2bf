#!/usr/bin/env python3
"""Prints a line for each test of a simulator's log, which is read from standard input.

A line has the name, the observation, the number of states and a digest of them. The digest does
not depend on the order of states or places, or on brackets, so it is the same for herd7's log.
"""
import hashlib
import re
import sys


def normal_form(state: str) -> str:
    assignments = state.replace("[", "").replace("]", "").split()
    return " ".join(sorted(assignments))


def summary(entry: str) -> str:
    heading = re.search(r"^States (\d+)\n", entry, re.MULTILINE)
    observation = re.search(r"^Observation (\S+ \w+)", entry, re.MULTILINE)
    if not heading or not observation:
        sys.exit(f"this entry is cut short: {entry.splitlines()[0]}")
    count = int(heading[1])
    lines = entry[heading.end() :].splitlines()
    states = sorted(normal_form(state) for state in lines[:count])
    digest = hashlib.sha256("\n".join(states).encode()).hexdigest()
    return f"{observation[1]} {count} {digest[:16]}"


def main() -> None:
    entries = re.split(r"^Test ", sys.stdin.read(), flags=re.MULTILINE)[1:]
    for line in sorted(summary(entry) for entry in entries):
        print(line)


if __name__ == "__main__":
    main()
