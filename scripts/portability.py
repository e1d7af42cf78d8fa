#!/usr/bin/env python3
"""Fails unless the program in a build folder is small, static, and fit for an old cluster."""

import re
import subprocess
import sys
from pathlib import Path

LARGEST_SIZE = 10_000_000
NEWEST_GLIBC = (2, 17)
NEWEST_LINUX = (3, 10, 0)
GLIBC_PARTS = r"lib(c|dl|pthread)\.so\.\d|ld-linux-.*"


def describe(file: Path) -> str:
    command = ["readelf", "--wide", "--segments", "--dynamic", "--version-info", "--notes"]
    return subprocess.check_output(["env", "LC_ALL=C", *command, file], text=True)


def is_newer(version: str, limit: tuple[int, ...]) -> bool:
    """A version that is no number, such as ABI_DT_RELR, is newer than every old glibc."""
    return not version[0].isdigit() or tuple(map(int, version.split("."))) > limit


def needs_beyond_old_glibc(file: Path) -> list[str]:
    text = describe(file)
    libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", text)
    versions = re.findall(r"Name: GLIBC_(\S+)", text)
    return [
        *(name for name in libraries if not re.fullmatch(GLIBC_PARTS, name)),
        *(f"GLIBC_{each}" for each in versions if is_newer(each, NEWEST_GLIBC)),
        *(
            f"Linux {each}"
            for each in re.findall(r"ABI: (\S+)", text)
            if is_newer(each, NEWEST_LINUX)
        ),
    ]


def faults(build: Path) -> list[str]:
    program = build / "gpuwhy"
    found = [
        f"{file.name} needs {need}"
        for file in (program, build / "gpuwhy-helper", build / "libgpuwhy-audit.so")
        for need in needs_beyond_old_glibc(file)
    ]
    if re.search(r"INTERP|\(NEEDED\)", describe(program)):
        found.append("gpuwhy is not linked statically")
    if (size := program.stat().st_size) >= LARGEST_SIZE:
        found.append(f"gpuwhy has {size:,} bytes, and must stay under {LARGEST_SIZE:,}")
    return found


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"Usage: {sys.argv[0]} BUILD_FOLDER")
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
