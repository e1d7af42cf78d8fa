"""The manual's pages, their blocks of code, and what the binary's help says."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from elf_files import BUILD

ROOT = Path(__file__).resolve().parent.parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"(?ms)^( *)```(\w*)\n(.*?)^ *```$")


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def gpuwhy(*arguments):
    return subprocess.check_output(
        [BUILD / "gpuwhy", *arguments], stdin=subprocess.DEVNULL, env={}, text=True
    )


@cache
def help_section(heading, *command):
    return re.search(rf"(?m)^{heading}:\n((?:  .*\n)+)", gpuwhy(*command, "--help"))[1]


def commands():
    return [line.split()[0] for line in help_section("Commands").splitlines()]


@cache
def flags_of(command):
    terms = re.findall(r"(?m)^  (?:(-\w), )?(--[\w-]+)", gpuwhy(command, "--help"))
    return {flag for term in terms for flag in term if flag} | {"--help"}


def blocks():
    """Those of the pages, and the examples of each --help, which the man page shows too."""
    for page in PAGES:
        text = page.read_text()
        for block in FENCED.finditer(text):
            line = text.count("\n", 0, block.start()) + 1
            yield Block(page.name, line, block[2], re.sub(rf"(?m)^{block[1]}", "", block[3]))
    for command in [[], *([each] for each in commands())]:
        examples = re.sub(r"(?m)^  ", "", help_section("Examples", *command))
        yield Block(" ".join([*command, "--help"]), 1, "sh", examples)


def prose_of(page):
    return FENCED.sub("", page.read_text())


def invocations(shell_lines):
    """The words after each `gpuwhy`, up to the command that it starts."""
    code = re.sub(r"(?m)(^|\s)#.*", "", shell_lines.replace("\\\n", ""))
    found = re.findall(r"(?m)(?:^|[\s(!/])gpuwhy(?= |$)([^\n|;)>]*)", code)
    return [re.sub(r"'[^']*'", "QUOTED", each).partition(" -- ")[0].split() for each in found]


def assert_known_flags(words):
    command = next((word for word in words if word in commands()), "check")
    flags = {found[1] for word in words if (found := re.match(r"\[?(--?[a-z][\w-]*)", word))}
    assert flags <= flags_of(command) | {"--version"}, words
