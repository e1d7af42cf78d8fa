"""Tab in each real shell, on a terminal, with the scripts of share/."""

import contextlib
import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from docs.manual import ROOT, commands, flags_of, gpuwhy
from elf_files import BUILD

SCRIPTS = {
    "bash": ROOT / "share/bash-completion/completions/gpuwhy",
    "zsh": ROOT / "share/zsh/site-functions/_gpuwhy",
    "fish": ROOT / "share/fish/vendor_completions.d/gpuwhy.fish",
}
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
BASH = ["bash", "--norc"]
ZSH = ["zsh", "-f"]
COMPINIT = "bindkey -e; autoload -U compinit; compinit -uD"
# How each is started, and then given the completions: as installed, or from the binary alone.
SHELLS = {
    "bash alone": (BASH, 'eval "$(gpuwhy completions bash)"'),
    "bash-completion": (BASH, f"XDG_DATA_DIRS={ROOT}/share; source {BASH_COMPLETION}"),
    "zsh installed": (ZSH, f"fpath+={SCRIPTS['zsh'].parent}; {COMPINIT}"),
    "zsh alone": (ZSH, f'{COMPINIT}; eval "$(gpuwhy completions zsh)"'),
    "fish": (["fish", "--no-config", "--private"], "gpuwhy completions fish | source"),
}
# What is typed before the Tab, and the last word afterwards.
LINES = {
    "gpuwhy sna": "snapshot",
    "gpuwhy --json expl": "explain",
    "gpuwhy my": "my script.py",
    "gpuwhy fix --app": "--apply",
    "gpuwhy --format mar": "markdown",
    "gpuwhy --format=mar": "--format=markdown",
    "gpuwhy which --format mar": "mar",
    "gpuwhy explain library-too": "library-too-old",
    "gpuwhy explain job.o": "job.out",
    "gpuwhy --ignore no-device,ptx-": "no-device,ptx-too-new",
    "gpuwhy --imports jax,to": "jax,torch",
    "gpuwhy --gpu RTX\\ 509": "RTX 5090",
    "gpuwhy --from=job.o": "--from=job.out",
    "gpuwhy --on ss": "ssh:",
    "gpuwhy --on ssh:a --time": "--timeout",
    "gpuwhy which cudn": "cudnn",
    "gpuwhy which cudnn my": "my script.py",
    "gpuwhy --driver job.o": "job.o",
    "gpuwhy run -- launch-m": "launch-me",
    "gpuwhy trace -o x launch-m": "launch-me",
    "gpuwhy run --gpu=T4 -- launch-me job.o": "job.out",
    "gpuwhy run -- launch-me --pri": "--pri",
}


@contextlib.contextmanager
def terminal(command, folder):
    """Gives a function that types a line, and returns what that prints with `show`."""
    ours, theirs = pty.openpty()
    variables = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "HOME": str(folder), "TERM": "vt100"}
    shell = subprocess.Popen(
        ["setsid", "--ctty", *command],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=folder,
        env=variables,
    )

    def type_in(keys):
        os.write(ours, keys.encode() + b"\r")
        shown = ""
        while not (found := re.search(r"<<([^%<>]*)>>\s+DONE", shown)):
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 4096).decode(errors="replace")
        return found[1]

    try:
        yield type_in
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("name", SHELLS)
def test_tab(name, tmp_path):
    command, setup = SHELLS[name]
    if not shutil.which(command[0]) or (name == "bash-completion" and not BASH_COMPLETION.exists()):
        pytest.skip(f"needs {name.split()[0]}")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gpuwhy").symlink_to(BUILD / "gpuwhy")
    for file in ("my script.py", "job.out", "bin/launch-me"):
        (tmp_path / file).touch(0o755)
    (tmp_path / "bin/show").write_text('#!/bin/sh\nfor last; do :; done; echo "<<$last>> DONE"')
    (tmp_path / "bin/show").chmod(0o755)
    with terminal(command, tmp_path) as type_in:
        type_in(f"{setup}; show ready")
        # Ctrl-A goes to the start of the line, so that it is shown and not run.
        assert {line: type_in(f"{line}\t\x01show ") for line in LINES} == LINES


@pytest.mark.parametrize("shell", SCRIPTS)
def test_the_binary_prints_the_committed_script(shell):
    assert gpuwhy("completions", shell) == SCRIPTS[shell].read_text()


def offered(*words):
    return {line.split("\t")[0] for line in gpuwhy("--complete", *words).splitlines()[1:]}


def test_what_is_offered_is_what_the_help_lists():
    assert offered("") == set(commands())
    for command in commands():
        long_flags = {flag for flag in flags_of(command) if flag.startswith("--")}
        assert offered(command, "--") == long_flags
    assert offered("explain", "") == {line.split()[0] for line in gpuwhy("explain").splitlines()}
