"""Runs gpuwhy and its peers on the real cases that lack outputs, and writes docs/figures.md."""

import argparse
import os
import shutil
import subprocess
import sys

from cases import CASES
from installs import INSTALLS, WORKSPACE
from outputs import HERE, TOOLS, collect, missing_tools
from page import render

PAGE = HERE.parents[1] / "docs/figures.md"
# A scoreboard counts only what a real run confirms.
CONFIRMED = [case for case in CASES if not case.documented]


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/scoreboard", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only these cases or installs")
    parser.add_argument(
        "--again", action="append", default=[], choices=TOOLS, help="replace this tool's outputs"
    )
    parser.add_argument("--judge-only", action="store_true", help="run nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*INSTALLS, *(case.name for case in CONFIRMED)}:
        parser.error(f"no such install or confirmed case: {', '.join(sorted(unknown))}")
    return arguments


def run_cases(cases, again):
    """Returns the names of the cases that could not be run."""
    failed = []
    for install in INSTALLS:
        due = [case for case in cases if case.install == install and (again or missing_tools(case))]
        for case in due:
            print(f"{install}:{case.name}", file=sys.stderr)
            try:
                collect(case, {*missing_tools(case), *again})
            except subprocess.SubprocessError as error:
                print(error, file=sys.stderr)
                failed.append(case.name)
        if due and not os.environ.get("GPUWHY_REAL_KEEP"):
            shutil.rmtree(WORKSPACE / "envs" / install, ignore_errors=True)
    return failed


def main():
    arguments = parse_arguments()
    names = set(arguments.names or INSTALLS)
    chosen = [case for case in CONFIRMED if names & {case.name, case.install}]
    failed = [] if arguments.judge_only else run_cases(chosen, arguments.again)
    section = render(CONFIRMED)
    heading = section.partition("\n")[0]
    PAGE.write_text(PAGE.read_text().partition(heading)[0] + section)
    return f"Could not run: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
