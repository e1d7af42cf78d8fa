"""Asks the built gpuwhy, with nothing of this machine in the answer."""

import json
import subprocess
from pathlib import Path


def ask(gpuwhy: Path, *arguments: str, log: str = "") -> str:
    result = subprocess.run(
        [gpuwhy, *arguments], input=log, env={}, capture_output=True, text=True, check=False
    )
    if result.returncode not in (0, 1, 3):
        raise RuntimeError(f"gpuwhy {' '.join(arguments)} failed: {result.stderr}")
    return result.stdout


def rules(gpuwhy: Path) -> list[dict[str, str]]:
    """Each has a code, a title and an explanation."""
    return list(json.loads(ask(gpuwhy, "explain", "--json"))["codes"])


def causes_of(gpuwhy: Path, message: str) -> tuple[str, ...]:
    """The codes that a log of this one line gives, the likeliest first."""
    report = json.loads(ask(gpuwhy, "explain", "--json", "-", log=message + "\n"))
    return tuple(dict.fromkeys(finding["code"] for finding in report["findings"]))
