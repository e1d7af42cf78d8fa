"""Says why a Python program cannot use its NVIDIA GPU. The work is done by the gpuwhy program."""

from gpuwhy._api import GpuError, GpuWarning, check, require
from gpuwhy._program import CheckError, find_program
from gpuwhy._report import Finding, Report

__all__ = [
    "CheckError",
    "Finding",
    "GpuError",
    "GpuWarning",
    "Report",
    "check",
    "find_program",
    "require",
]
