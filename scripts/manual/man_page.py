"""The man page, from what `gpuwhy --help` and each command's `--help` print."""

import re
from collections import defaultdict
from pathlib import Path

from manual.asking import ask, rules

OPENING = """\
.\\" Written by scripts/update_manual.py from data/commands.toml. Edit that.
.TH GPUWHY 1 "" gpuwhy "User Commands"
.nh
.ad l
.SH NAME
gpuwhy \\- say why a Python program cannot use its NVIDIA GPU, and repair it"""
DESCRIPTION = """\
gpuwhy replays a program's start-up on the real files, without importing anything. It says which
CUDA libraries the program will load, why it will fail, and how to repair that without root.
The replay uses the environment variables that gpuwhy was started with, so run it in the shell or
the job that will run the program. With no command, it runs check."""
LAUNCH_STATUS = (
    "run and trace pass on their command's status. Their own failures are 125, 126 and 127, as in "
    "env(1)."
)
VARIABLES = [
    ("GPUWHY_DEADLINE", "How many seconds the driver or a child process may take; 20 by default"),
    ("NO_COLOR", "Turns colour off"),
]
FILES = [
    ("ENV/.gpuwhy", "The journal of gpuwhy fix, with the files that --undo would restore"),
    ("gpuwhy-hook.pth, _gpuwhy_hook.py", "In site-packages: the start-up hook of gpuwhy fix"),
    ("~/.cache/gpuwhy", "The library that gpuwhy trace gives to the loader. It may be deleted"),
]

Entry = tuple[str, str]


def roff(text: str) -> str:
    for plain, escaped in (("\\", "\\e"), ("-", "\\-"), ("'", "\\(aq"), ("~", "\\(ti")):
        text = text.replace(plain, escaped)
    return re.sub(r"(?m)^\.", r"\\&.", text)


def sections_of(help_text: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\S.*):\n((?:  .*\n)+)", help_text))


def entries_of(section: str) -> list[Entry]:
    """A term that is too long for its column has the description on the next line."""
    return re.findall(r"(?m)^  (\S.*?)(?:  +|\n   +)(\S.*)$", section)


def tagged(entries: list[Entry]) -> list[str]:
    return [f".TP\n\\fB{roff(term)}\\fR\n{roff(text)}." for term, text in entries]


def verbatim(section: str) -> str:
    return "\n".join([".nf", *(roff(line.strip()) for line in section.splitlines()), ".fi"])


def man_page(gpuwhy: Path) -> str:
    overview = sections_of(ask(gpuwhy, "--help"))
    lines = [OPENING, ".SH SYNOPSIS", verbatim(overview["Usage"])]
    lines += [".SH DESCRIPTION", roff(DESCRIPTION), ".SH COMMANDS"]
    takers: dict[Entry, list[str]] = defaultdict(list)
    for name, summary in entries_of(overview["Commands"]):
        sections = sections_of(ask(gpuwhy, name, "--help"))
        lines += [f".SS {roff(sections.pop('Usage').strip())}", roff(summary) + "."]
        lines += [".PP", ".RS", verbatim(sections.pop("Examples")), ".RE"]
        lines += tagged(entries_of(sections.pop("Arguments", "") + sections.pop("Flags", "")))
        for entry in entries_of("".join(sections.values())):
            takers[entry].append(name)
    shared = [(term, f"{text}. For {', '.join(names)}") for (term, text), names in takers.items()]
    lines += [".SH SHARED FLAGS", *tagged(sorted(shared, key=lambda each: each[0].split()[0]))]
    lines += [".SH EXIT STATUS", *tagged(entries_of(overview["Exit status"]))]
    lines += [".PP", roff(LAUNCH_STATUS)]
    lines += [".SH CODES", "gpuwhy explain CODE explains each of these."]
    lines += tagged([(rule["code"], rule["title"]) for rule in rules(gpuwhy)])
    lines += [".SH ENVIRONMENT", *tagged(VARIABLES), ".SH FILES", *tagged(FILES)]
    lines += [
        ".SH SEE ALSO",
        "ld.so(8), nvidia\\-smi(1), and the pages in docs/ of gpuwhy's source.",
    ]
    return "\n".join(lines) + "\n"
