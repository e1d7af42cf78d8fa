"""A user who installs an earlier release of a package today, imports it, and does what `explain`
says for as long as that is a command."""

import json
import os
import random
import re
import shlex
import subprocess
import urllib.request
from collections import Counter
from dataclasses import dataclass, field

from packaging.version import Version

from cli.test_logs import explain
from installs import WORKSPACE, find_python, make_once, pip_install, run

MOST_ROUNDS = 8
# Each would take gigabytes, or fetch from its makers' own site.
TOO_LARGE = r"\+ (torch==|nvidia-|paddlepaddle|flash-attn|vllm|mxnet|tf-nightly|tensorflow==2\.1)"
ALTERNATIVES = r"; (?:or|if|otherwise|by hand|for this one)\b|, or |\. (?:Or|For|Otherwise) "
NOT_AS_IT_STANDS = r"[A-Z]{4}|http| -[rev] |(install|isolation| \.)$"
FIND_MODULE = """
import difflib, importlib.metadata, sys
name = sys.argv[1]
files = [f for f in importlib.metadata.files(name) if f.suffix == ".py"]
files = [f for f in files if not {"..", "test", "tests", "docs", "examples"} & set(f.parts)]
modules = [f.parent.parts for f in files if f.stem == "__init__"]
modules = modules or [f.with_suffix("").parts for f in files]
likeness = lambda parts: difflib.SequenceMatcher(None, parts[-1], name).ratio()
print(".".join(min(modules, key=lambda parts: (len(parts), -likeness(parts)))))
"""


class NotTriedError(Exception):
    pass


@dataclass
class Step:
    log: str
    verdict: str
    fix: str


@dataclass
class Story:
    spec: str
    steps: list[Step] = field(default_factory=list)
    ends_well: bool = False


def release_in(name, year):
    headers = {"Accept": "application/vnd.pypi.simple.v1+json"}
    request = urllib.request.Request(f"https://pypi.org/simple/{name}/", headers=headers)
    with urllib.request.urlopen(request) as answer:
        files = sorted(json.load(answer)["files"], key=lambda each: each["upload-time"])
    releases = [
        (each["upload-time"], Version(named[1]))
        for each in files
        if not each["yanked"] and (named := re.search(r"-([\d.]+)(-|\.tar\.gz)", each["filename"]))
    ]
    if not releases:
        raise NotTriedError("it has only pre-releases")
    earlier = [version for date, version in releases if date < f"{year}-07"] or [releases[0][1]]
    return max(earlier[-30:])


def names_in(arguments):
    return [re.split(r"[<>=\[]", each)[0] for each in arguments if not each.startswith("-")]


class User:
    """Starts with the current torch. uv does the work, and pip repeats a failure for its log."""

    def __init__(self, spec, uses_pip):
        self.spec, self.uses_pip = spec, uses_pip

    def start_with(self, python):
        def make(folder):
            run("uv", "venv", "-q", "--python", find_python(python), folder)
            has_torch = Version(python) >= Version("3.10")
            pip_install(folder, "pip", "setuptools", "wheel", *["torch", "torchvision"] * has_torch)
            frozen = subprocess.check_output(["uv", "pip", "freeze", "-q", "--python", folder])
            (folder / "start.txt").write_bytes(frozen)

        self.prefix = make_once(WORKSPACE / "parts" / f"old-releases-{python}", make)
        pip_install(self.prefix, "--exact", "-r", self.prefix / "start.txt")
        self.python, self.pending, self.seen = python, [[self.spec]], Counter()
        self.variables, self.needs_pip = {}, False

    def call(self, *command):
        """Its output if it fails."""
        variables = {"PATH": f"{self.prefix}/bin:{os.environ['PATH']}", "HOME": self.prefix}
        variables |= {"UV_CACHE_DIR": WORKSPACE / "uv", "VIRTUAL_ENV": self.prefix}
        process = subprocess.run(
            ["timeout", "150", *command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            stdin=subprocess.DEVNULL,
            env=os.environ | variables | self.variables,
            cwd=self.prefix,
            check=False,
        )
        self.output = process.stdout.decode(errors="replace")
        if process.returncode == 124:
            raise NotTriedError("it takes too long")
        return self.output if process.returncode else None

    def install(self, arguments):
        # uv's --upgrade would move all that the packages require, and pip's does not.
        for_uv = [each for each in arguments if each not in ("--upgrade", "--no-use-pep517")]
        for_uv += [f"-P{name}" for name in names_in(arguments) if "--upgrade" in arguments]
        self.call("uv", "pip", "install", "--dry-run", *for_uv)
        if re.search(TOO_LARGE, self.output):
            raise NotTriedError("it takes another framework")
        failure = self.needs_pip or self.call("uv", "pip", "install", *for_uv)
        if failure and (self.uses_pip or self.needs_pip):
            return self.call("python", "-m", "pip", "install", "--no-compile", *arguments)
        return failure

    def next_failure(self):
        while self.pending:
            if failure := self.install(self.pending[-1]):
                return failure
            done = self.pending.pop()
            self.needs_pip = self.needs_pip or any(each.startswith("pip<") for each in done)
        if self.call("python", "-c", FIND_MODULE, *names_in([self.spec])):
            raise NotTriedError("it has no module")
        (self.prefix / "train.py").write_text(f"import {self.output.split()[-1]}\n")
        return self.call("unshare", "-rn", "python", self.prefix / "train.py")

    def obey(self, command):
        """Whether it is one that can be run as it stands. pip stands in for `gpuwhy install`."""
        words = shlex.split(re.sub(r"^(uv pip|python -m pip|gpuwhy(?= install))", "pip", command))
        if words[:2] == ["conda", "create"]:
            python = words[-1].partition("=")[2]
            if python in ("3.6", "3.7"):
                raise NotTriedError("it takes a Python that uv does not serve")
            if python == self.python:
                return False
            self.start_with(python)
        elif words[-1] == "--no-build-isolation" and self.pending:
            self.pending[-1] = words[-1:] + self.pending[-1]
        elif words[:2] == ["pip", "install"] and not re.search(NOT_AS_IT_STANDS, command):
            arguments = words[2:]
            replaced = names_in(arguments)
            self.pending = [each for each in self.pending if names_in(each) != replaced]
            self.planned.append(arguments)
        elif words[0] == "export":
            self.variables.update(each.split("=", 1) for each in words[1:])
        elif words[0] == "sed":
            self.call(*words)
        else:
            return False
        return True

    def follow(self, fix):
        """Where a fix comes up again, its next way out is taken."""
        ways = [re.findall(r"`([^`]+)`", each) for each in re.split(ALTERNATIVES, fix)]
        while (turn := self.seen[fix]) < len(ways):
            self.seen[fix] += 1
            self.planned = []
            obeyed = [self.obey(command) for command in ways[turn]]
            self.pending += reversed(self.planned)
            if any(obeyed):
                return True
        return False


def story_of(name, seed):
    chance = random.Random(name + seed)
    story = Story(f"{name}=={release_in(name, chance.randint(2021, 2025))}")
    user = User(story.spec, uses_pip=chance.random() < 0.6)
    user.start_with(chance.choice(["3.12", "3.12", "3.10"]))
    while log := user.next_failure():
        report = explain(log, "--json").report
        fixes = [fix["summary"] for each in report["findings"][:1] for fix in each["fixes"]]
        is_known = report["verdict"] != "unknown" and fixes
        story.steps.append(Step(log, report["verdict"], fixes[0] if is_known else ""))
        if len(story.steps) > MOST_ROUNDS or not user.follow(story.steps[-1].fix):
            return story
    story.ends_well = True
    return story
