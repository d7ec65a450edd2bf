#!/usr/bin/env python3
"""Assembles a `litmus -S` listing of any number of tests, and compares with the bytes in its comments: PREFIX LISTING"""
import re
import subprocess
import sys
from pathlib import Path


def main(prefix: str, listing: str) -> int:
    tests = Path(listing).read_text().split("\t.text\n")[1:]
    # Every test has the same labels.
    text = "".join(re.sub(r"(?m)(^|\.L)P(?=\d+[_:])", rf"\g<1>T{n}P", test) for n, test in enumerate(tests))
    source, objects, binary = (listing + suffix for suffix in (".s", ".o", ".bin"))
    Path(source).write_text(text)
    subprocess.run([prefix + "as", "--fatal-warnings", "-o", objects, source], check=True)
    subprocess.run([prefix + "objcopy", "-O", "binary", "-j", ".text", objects, binary], check=True)
    theirs, offset = Path(binary).read_bytes(), 0
    lines = re.findall(r"(?m)^\t(.*?)/\* ((?:[0-9a-f]{2} )+)", text)
    for line, spelled in lines:
        ours = bytes.fromhex(spelled)
        if theirs[offset : offset + len(ours)] != ours:
            print(f"{line}: we emit {ours.hex(' ')}, GNU as {theirs[offset : offset + len(ours)].hex(' ')}")
            return 1
        offset += len(ours)
    print(f"{len(lines)} instructions of {len(tests)} tests equal {prefix}as's")
    return int(not lines or offset != len(theirs))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
