"""Finds the program that was installed with this package, and runs it."""

from __future__ import annotations

import os
import subprocess
import sysconfig
from collections.abc import Mapping, Sequence

VERDICT_STATUSES = (0, 1, 3)


class CheckError(RuntimeError):
    """gpuwhy could not do its job. This says nothing about the GPU."""

    __module__ = "gpuwhy"


def find_program() -> str:
    """The path of the gpuwhy program. PATH is not searched, as it may hold another release."""
    packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    folders = [
        os.path.join(packages, "bin"),  # pip install --target
        os.path.normpath(os.path.join(packages, "../../../bin")),  # PREFIX/lib/pythonX/*-packages
        sysconfig.get_path("scripts"),
    ]
    for folder in folders:
        if os.path.isfile(os.path.join(folder, "gpuwhy")):
            return os.path.join(folder, "gpuwhy")
    places = ", ".join(dict.fromkeys(folders))
    raise CheckError(f"the gpuwhy program is in none of {places}. Install the package again")


def run_check(arguments: Sequence[str], variables: Mapping[str, str]) -> str:
    """Gives the report as JSON, followed by the same report as text."""
    command = [find_program(), "check", "--for-python", *arguments]
    try:
        result = subprocess.run(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise CheckError(f"cannot start {command[0]}: {error.strerror}") from error
    if result.returncode not in VERDICT_STATUSES or not result.stdout:
        cause = result.stderr.strip().replace("gpuwhy: ", "", 1)
        raise CheckError(cause or f"{command[0]} ended with status {result.returncode}")
    return result.stdout
