#!/usr/bin/env python3
"""Holds every command of gpuwhy against the frameworks of a Python, on a machine with a real GPU.

It needs no network, changes nothing that is installed, and takes a few minutes of an idle GPU.
"""

import argparse
import gzip
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Each computes on the GPU, and fails where it cannot.
PROGRAMS = {
    "jax": """import jax
x = jax.random.normal(jax.random.PRNGKey(0), (256, 256))
assert float((x @ x.T).trace()) > 0 and jax.default_backend() == "gpu"
""",
    "torch": """import torch
x = torch.ones(1, 4, 16, 16, device="cuda")
assert torch.nn.functional.conv2d(x, x).item() == 1024 and (x @ x).max().item() == 16
""",
    "cupy": """import cupy
x = cupy.ones((16, 16))
assert float((x @ x).sum()) == 4096
""",
}
# It shows its own map of files, and waits to be examined.
AFTERWARDS = """
import os, sys
print(os.getpid(), *{line.split()[-1] for line in open("/proc/self/maps")}, flush=True)
sys.stdin.read()
"""
NVIDIA_LIBRARY = re.compile(
    r".*/lib(cu(?!rl|rses|ps\.|dadebugger)|nv(?!fuser|idia-(?!ml))|nccl)[^/]*"
)
Report = dict[str, Any]


@dataclass
class Scene:
    name: str
    framework: str
    variables: dict[str, str] = field(default_factory=dict)


def first_on_path(folder: Path) -> dict[str, str]:
    folders = [str(folder), os.environ.get("LD_LIBRARY_PATH", "")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


def scenes_for(framework: str, scratch: Path) -> list[Scene]:
    """Whether a scene is broken is for the real program to say."""
    ways = {"healthy": {}, "hidden": {"CUDA_VISIBLE_DEVICES": ""}}
    for stub in Path("/usr/local/cuda/lib64/stubs").glob("libcuda.so"):
        (scratch / f"stub-{framework}").mkdir()
        (scratch / f"stub-{framework}/libcuda.so.1").symlink_to(stub)
        ways["stub"] = first_on_path(scratch / f"stub-{framework}")
    (scratch / f"cut-{framework}").mkdir()
    for name in ("libcudnn_graph.so.9", "libcudnn_ops_infer.so.8"):
        (scratch / f"cut-{framework}" / name).write_bytes(b"\x7fELF")
    if framework != "cupy":
        ways["damaged-cudnn"] = first_on_path(scratch / f"cut-{framework}")
    if framework == "jax":
        ways["bad-fraction"] = {"XLA_PYTHON_CLIENT_MEM_FRACTION": "75%"}
        ways["whole-card"] = {"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.99"}
    return [Scene(f"{framework}-{way}", framework, variables) for way, variables in ways.items()]


def errors_of(report: Report) -> list[str]:
    return [each["code"] for each in report["findings"] if each["severity"] == "error"]


def files_of(report: Report, pid: int) -> set[str]:
    return {each["path"] for each in report["loads"] if each["pid"] == pid}


class Trial:
    def __init__(self, gpuwhy: str, python: str, scratch: Path, scene: Scene) -> None:
        self.gpuwhy, self.python, self.scratch, self.scene = gpuwhy, python, scratch, scene
        self.variables = {**os.environ, **scene.variables}
        self.command = [python, f"use_{scene.framework}.py"]
        self.facts: Report = {"name": scene.name, "faults": []}
        (scratch / self.command[1]).write_text(PROGRAMS[scene.framework] + AFTERWARDS)

    def call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.gpuwhy, *arguments],
            cwd=self.scratch,
            env=self.variables,
            input="",
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    def ask(self, command: str, *arguments: str) -> Report:
        reply = self.call(command, *arguments, "--json")
        if not reply.stdout:
            raise SystemExit(f"gpuwhy {command} gave no report: {reply.stderr}")
        report: Report = json.loads(reply.stdout)
        return report

    def expect(self, holds: bool, otherwise: str) -> None:
        if not holds:
            self.facts["faults"].append(otherwise)

    def run_really(self) -> None:
        """Under `trace`, with a pause for --pid."""
        log = self.scratch / "errors.log"
        with (
            log.open("w") as errors,
            subprocess.Popen(
                [self.gpuwhy, "trace", "--json", "-o", "trace.json", "--", *self.command],
                cwd=self.scratch,
                env=self.variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            ) as process,
        ):
            lines = (line.split() for line in process.stdout or [] if re.match(r"\d+ .*/", line))
            pid, *mapped = next(lines, [""])
            if pid:
                self.facts["pid"] = self.ask("check", "--pid", pid)
        self.facts |= {
            "works": process.returncode == 0,
            "printed": log.read_text(errors="replace"),
            "mapped": sorted(filter(NVIDIA_LIBRARY.fullmatch, mapped)),
            "trace": json.loads((self.scratch / "trace.json").read_text()),
        }
        for observer in ("trace", "pid") if pid else ():
            odd = files_of(self.facts[observer], int(pid)) ^ set(self.facts["mapped"])
            self.expect(not odd, f"{observer} and the process's own map differ in {sorted(odd)}")

    def run(self) -> Report:
        facts, program = self.facts, ["--python", self.python, self.command[1]]
        facts["check"] = self.ask("check", *program, "--test-record", "world.json")
        facts["world"] = json.loads((self.scratch / "world.json").read_text())
        facts["probe"] = self.ask("probe", "--pool", *program)
        self.run_really()
        for name in ("check", "probe", "trace", "pid"):
            verdict = facts.get(name, {}).get("verdict")
            agrees = verdict in ("ok", "warning") if facts["works"] else verdict == "broken"
            self.expect(verdict is None or agrees, f"{name} says {verdict}")
        for name in ("trace", "pid"):
            for difference in facts.get(name, {}).get("differences", []):
                self.expect(False, f"{name} differs from check: {difference}")
        if facts["works"]:
            winner = self.ask("which", "cuda", *program)["searches"][0]["winner"]["path"]
            self.expect(winner in facts["mapped"], f"which names {winner}")
        else:
            facts["explain"] = self.ask("explain", "errors.log", "--python", self.python)
            shared = set(errors_of(facts["explain"])) & set(errors_of(facts["check"]))
            self.expect(bool(shared), f"explain says {errors_of(facts['explain'])}")
        self.try_repairs(program)
        return facts

    def try_repairs(self, program: list[str]) -> None:
        """`fix` only shows. What `run` changes must work, and it must not break what worked."""
        shown = self.call("fix", *program)
        self.facts["fix"] = shown.stdout
        self.expect(shown.returncode != 2, shown.stderr)
        change = self.call("run", "--print", "--", *self.command).stdout.strip()
        if change or self.scene.name.endswith("healthy"):
            started = self.call("run", "--", *self.command)
            self.facts["run"] = {"change": change, "status": started.returncode}
            self.expect(started.returncode == 0, f"run ends with {started.stderr[-300:]}")


def in_a_line(facts: Report) -> str:
    verdicts = (
        f"{name} {','.join(errors_of(facts[name])) or facts[name]['verdict']}"
        for name in ("check", "probe", "trace", "pid", "explain")
        if name in facts
    )
    repaired = "; run repairs it" if facts.get("run", {}).get("change") else ""
    really = "works" if facts["works"] else "fails"
    return f"{facts['name']:20} {really}: {'; '.join(verdicts)}{repaired}"


def scrubbed(text: str, prefix: str, scratch: Path) -> str:
    names = {str(scratch): "/project", str(Path.home()): "/home/user"}
    if not prefix.startswith("/usr"):
        names = {prefix: "/env", **names}
    for name, neutral in names.items():
        text = re.sub(rf"(?<![\w.]){re.escape(name)}\b", neutral, text) if name != "/" else text
    # A short name could be any word.
    if len(host := socket.gethostname()) > 8:
        text = text.replace(host, "host")
    return re.sub(r"\b(GPU|MIG)-[0-9a-f-]{8,}", r"\1-0", text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", help="only those with one of these in their name")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--gpuwhy", default=str(Path(__file__).parent.parent / "build/gpuwhy"))
    parser.add_argument("--output", type=Path, default=Path("gpu-recording.json.gz"))
    options = parser.parse_args()
    gpuwhy, python = os.path.abspath(options.gpuwhy), os.path.abspath(options.python)

    with tempfile.TemporaryDirectory(prefix="gpuwhy-trial-") as folder:
        scratch = Path(folder).resolve()
        asker = Trial(gpuwhy, python, scratch, Scene("survey", "jax"))
        environment = asker.ask("check", "--python", python)["environment"]
        frameworks = [each["name"] for each in environment["frameworks"] if "cuda" in each]
        if not environment["gpus"] or not set(frameworks) & set(PROGRAMS):
            raise SystemExit("this needs a GPU, and a CUDA build of JAX, PyTorch or CuPy")
        print(environment["gpus"][0]["name"], "with driver", environment["driver"].get("version"))
        plan = asker.ask("plan", "torch", "--python", python)
        print("plan for this GPU:", plan["verdict"], *plan["plan"].get("install", []))
        results = []
        for name in filter(PROGRAMS.__contains__, frameworks):
            for scene in scenes_for(name, scratch):
                if options.scenes and not any(part in scene.name for part in options.scenes):
                    continue
                results.append(Trial(gpuwhy, python, scratch, scene).run())
                print(in_a_line(results[-1]), *results[-1]["faults"], sep="\n  WRONG ", flush=True)
                text = scrubbed(json.dumps(results), environment["python"]["prefix"], scratch)
                options.output.write_bytes(gzip.compress(text.encode(), mtime=0))
    wrong = sum(bool(each["faults"]) for each in results)
    print(f"{len(results) - wrong} of {len(results)} scenes agree. Recorded in {options.output}")
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
