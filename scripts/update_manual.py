#!/usr/bin/env python3
"""Writes the pages that are made from gpuwhy itself: docs/codes.md and the man page."""

import argparse
import os
import sys
from pathlib import Path

from manual.codes_page import codes_page
from manual.man_page import man_page

ROOT = Path(__file__).resolve().parent.parent
PAGES = {"docs/codes.md": codes_page, "share/man/man1/gpuwhy.1": man_page}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a page is stale")
    check = parser.parse_args().check
    gpuwhy = Path(os.environ.get("GPUWHY_BUILD", ROOT / "build")) / "gpuwhy"
    if not gpuwhy.exists():
        parser.error(f"there is no {gpuwhy}. Build it with scripts/build-and-check")
    status = 0
    for name, make in PAGES.items():
        path, text = ROOT / name, make(gpuwhy)
        if path.exists() and path.read_text() == text:
            continue
        if check:
            print(f"{name} is stale. Run scripts/update_manual.py", file=sys.stderr)
            status = 1
        else:
            path.write_text(text)
            print(f"wrote {name}")
    return status


if __name__ == "__main__":
    sys.exit(main())
