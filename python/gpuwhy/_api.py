"""check and require."""

from __future__ import annotations

import importlib.util
import os
import sys
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gpuwhy._program import CheckError, run_check
from gpuwhy._report import Report, parse_report

if TYPE_CHECKING:
    from typing import Literal

# The loader and Python read these when a process starts. To set them later changes nothing in it.
READ_AT_START = ("LD_", "GLIBC_TUNABLES", "PYTHON")


class GpuError(RuntimeError):
    """`require` found that the program will not get its GPU. The message is the diagnosis."""

    __module__ = "gpuwhy"

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return "\n" + self.report.text


class GpuWarning(UserWarning):
    """`require` found a risk, or could not tell."""

    __module__ = "gpuwhy"


def check(
    script: str | os.PathLike[str] | None = None,
    *,
    imports: str | Iterable[str] = (),
    python: str | os.PathLike[str] | None = None,
    gpu: str | None = None,
    driver: str | None = None,
    ignore: str | Iterable[str] = (),
) -> Report:
    """Examines this process: what it has loaded, and what its script will go on to import.

    With `script` or `python` it predicts a new process instead, on this Python by default. The
    arguments mean what the flags of `gpuwhy check` do. A fault is reported, never raised;
    CheckError means that there is no report.
    """
    flags = {"imports": ",".join(_listed(imports)), "gpu": gpu, "driver": driver}
    arguments = [f"--{name}={value}" for name, value in flags.items() if value]
    arguments += [f"--ignore={code}" for code in _listed(ignore)]
    if script is None and python is None:
        return parse_report(run_check([*arguments, f"--pid={os.getpid()}"], _variables_in_effect()))
    if python is not None:
        arguments.append(f"--python={os.fspath(python)}")
    if script is not None:
        path = os.fspath(script)
        arguments.append(f"./{path}" if path.startswith("-") else path)
    variables = {**os.environ, "GPUWHY_CALLING_PYTHON": sys.executable}
    return parse_report(run_check(arguments, variables))


def require(
    *imports: str,
    ignore: str | Iterable[str] = (),
    fail_on: Literal["error", "warning"] = "error",
    allow_unknown: bool = True,
) -> None:
    """Raises GpuError if this program will not get its GPU, and is silent if it will.

    `imports` names modules that the script uses without showing it. A warning in the report, and
    a check that cannot tell or cannot run, give a GpuWarning; with `fail_on="warning"` and
    `allow_unknown=False` they raise too.
    """
    if fail_on not in ("error", "warning"):
        raise ValueError(f"fail_on is {fail_on!r}, which is neither 'error' nor 'warning'")
    # A worker of multiprocessing runs the top of the script again, after its parent has passed.
    if sys._getframe(1).f_globals.get("__name__") == "__mp_main__":
        return
    for name in imports:
        package = name.partition(".")[0]
        if package not in sys.modules and importlib.util.find_spec(package) is None:
            raise ModuleNotFoundError(f"No module named {package!r}", name=package)
    try:
        report = check(imports=imports, ignore=ignore)
    except CheckError as error:
        if not allow_unknown:
            raise
        warnings.warn(f"gpuwhy has checked nothing: {error}", GpuWarning, stacklevel=2)
        return
    warns = any(finding.severity == "warning" for finding in report.findings)
    if (
        report.verdict == "broken"
        or (warns and fail_on == "warning")
        or (report.verdict == "unknown" and not allow_unknown)
    ):
        raise GpuError(report)
    if report.verdict != "ok":
        warnings.warn("\n" + report.text, GpuWarning, stacklevel=2)


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _variables_in_effect() -> dict[str, str]:
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = os.fsdecode(file.read()).split("\0")
    except OSError:
        entries = []
    at_start = dict(entry.split("=", 1) for entry in entries if "=" in entry)
    if "PATH" not in at_start:  # A program that changes its title writes over them.
        return dict(os.environ)
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(READ_AT_START)},
        **{name: value for name, value in at_start.items() if name.startswith(READ_AT_START)},
    }
