#!/usr/bin/env python3
"""Holds every command of gpuwhy against the frameworks of a Python, on a machine with a real GPU.

It needs only this file and the program, uses no network, changes nothing that is installed, and
takes a few minutes of an idle GPU.
"""

import argparse
import gzip
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    # For a Python that has none of those.
    "driver": """import ctypes
assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0, "no CUDA-capable device is detected"
""",
}
# Each call that gpuwhy makes of the driver, as a line: its status, its results and its time.
RAW_CALLS = """
import ctypes, json, time
from ctypes import c_int, c_size_t, c_ulonglong, c_void_p, create_string_buffer as text
def call(library, name, *arguments):
    outputs = [each for each in arguments if isinstance(each, ctypes.Array)]
    start = time.perf_counter()
    status = getattr(library, name, lambda *_: "absent")(*arguments)
    seconds = round(time.perf_counter() - start, 5)
    given = [each for each in arguments if isinstance(each, int)]
    got = [each.value.decode() if hasattr(each, "value") else each[:9] for each in outputs]
    print(json.dumps([name, given, status, got, seconds]), flush=True)
    return got[0] if got else status
def one(kind, value=0): return (kind * 1)(value)
cuda = ctypes.CDLL("libcuda.so.1")
call(cuda, "cuDriverGetVersion", one(c_int))
call(cuda, "cuInit", 0)
buses = []
for ordinal in range(call(cuda, "cuDeviceGetCount", one(c_int))[0]):
    device = call(cuda, "cuDeviceGet", one(c_int), ordinal)[0]
    call(cuda, "cuDeviceGetName", text(256), 255, device)
    call(cuda, "cuDeviceTotalMem_v2", one(c_size_t), device)
    for attribute in (75, 76, 18, 20, 133):
        call(cuda, "cuDeviceGetAttribute", one(c_int), attribute, device)
    buses.append(call(cuda, "cuDeviceGetPCIBusId", text(256), 255, device))
nvml = ctypes.CDLL("libnvidia-ml.so.1")
call(nvml, "nvmlInit_v2")
call(nvml, "nvmlSystemGetDriverVersion", text(256), 255)
for bus in buses:
    card = call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", bus.encode(), one(c_void_p))[0]
    for name, *results in [
        ("MigMode", one(c_int), one(c_int)),
        ("MemoryInfo", (c_ulonglong * 3)()),
        ("DisplayActive", one(c_int)),
        ("PersistenceMode", one(c_int)),
        ("ComputeRunningProcesses_v2", one(c_int, 64), (c_ulonglong * 192)()),
    ]:
        call(nvml, "nvmlDeviceGet" + name, c_void_p(card), *results)
"""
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


def scenes_for(framework: str, scratch: Path, is_first: bool) -> list[Scene]:
    """Whether a scene is broken is for the real program to say."""
    ways = {"healthy": {}, "hidden": {"CUDA_VISIBLE_DEVICES": ""}}
    if is_first:
        ways["beyond"] = {"CUDA_VISIBLE_DEVICES": "63"}
        ways["repeated"] = {"CUDA_VISIBLE_DEVICES": "0,0"}
        ways["by-bus"] = {"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    for stub in Path("/usr/local/cuda/lib64/stubs").glob("libcuda.so"):
        (scratch / f"stub-{framework}").mkdir()
        (scratch / f"stub-{framework}/libcuda.so.1").symlink_to(stub)
        ways["stub"] = first_on_path(scratch / f"stub-{framework}")
    (scratch / f"cut-{framework}").mkdir()
    for name in ("libcudnn_graph.so.9", "libcudnn_ops_infer.so.8"):
        (scratch / f"cut-{framework}" / name).write_bytes(b"\x7fELF")
    if framework in ("jax", "torch"):
        ways["damaged-cudnn"] = first_on_path(scratch / f"cut-{framework}")
    if framework == "torch":
        ways["forced-ptx"] = {"CUDA_FORCE_PTX_JIT": "1"}
    if framework == "jax":
        ways["bad-fraction"] = {"XLA_PYTHON_CLIENT_MEM_FRACTION": "75%"}
        ways["whole-card"] = {"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.99"}
    return [Scene(f"{framework}-{way}", framework, variables) for way, variables in ways.items()]


def errors_of(report: Report) -> list[str]:
    return [each["code"] for each in report["findings"] if each["severity"] == "error"]


def files_of(report: Report, pid: int) -> set[str]:
    return {each["path"] for each in report["loads"] if each["pid"] == pid}


class Trial:
    def __init__(self, options: argparse.Namespace, scratch: Path, scene: Scene) -> None:
        self.gpuwhy, self.python = options.gpuwhy, options.python
        self.scratch, self.scene = scratch, scene
        self.end = time.monotonic() + options.limit
        self.variables = {**os.environ, **scene.variables}
        self.command = [self.python, f"use_{scene.framework}.py"]
        self.facts: Report = {"name": scene.name, "faults": [], "seconds": {}}
        (scratch / self.command[1]).write_text(PROGRAMS[scene.framework] + AFTERWARDS)

    @contextmanager
    def started(self, name: str, *command: str) -> Iterator[subprocess.Popen[str]]:
        """When the scene's time is up, it is killed with all that it has started."""
        start = time.monotonic()
        if start >= self.end:
            raise TimeoutError(f"the scene's time was up before {name}")
        with (
            (self.scratch / f"{name}.log").open("w") as errors,
            subprocess.Popen(
                command,
                cwd=self.scratch,
                env=self.variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                errors="replace",
                start_new_session=True,
            ) as process,
        ):

            def kill() -> None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

            timer = threading.Timer(self.end - start, kill)
            timer.start()
            try:
                yield process
                if process.returncode is None:
                    process.communicate()
            finally:
                timer.cancel()
                kill()
                self.facts["seconds"][name] = round(time.monotonic() - start, 3)

    def output_of(self, name: str, *command: str) -> subprocess.CompletedProcess[str]:
        with self.started(name, *command) as process:
            output = process.communicate()[0]
        errors = (self.scratch / f"{name}.log").read_text(errors="replace")
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def call(self, command: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        name = "-".join(
            [command, *(each[2:] for each in arguments if each in ("--pid", "--print"))]
        )
        return self.output_of(name, self.gpuwhy, command, *arguments)

    def ask(self, command: str, *arguments: str) -> Report:
        reply = self.call(command, *arguments, "--json")
        if not reply.stdout:
            raise RuntimeError(f"{command} gave status {reply.returncode}: {reply.stderr}")
        report: Report = json.loads(reply.stdout)
        return report

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Whatever goes wrong in it is recorded, and the next step is still taken."""
        try:
            yield
        except Exception as error:
            self.expect(False, f"{name}: {type(error).__name__}: {error}")

    def expect(self, holds: bool, otherwise: str) -> None:
        if not holds:
            self.facts["faults"].append(otherwise)

    def run_really(self) -> None:
        """Under `trace`, with a pause for --pid."""
        (self.scratch / "trace.json").unlink(missing_ok=True)
        trace = [self.gpuwhy, "trace", "--json", "-o", "trace.json", "--", *self.command]
        with self.started("trace", *trace) as process:
            lines = (line.split() for line in process.stdout or [] if re.match(r"\d+ .*/", line))
            pid, *mapped = next(lines, [""])
            if pid:
                with self.step("pid"):
                    self.facts["pid"] = self.ask("check", "--pid", pid)
        self.facts |= {
            "works": process.returncode == 0,
            "printed": (self.scratch / "trace.log").read_text(errors="replace"),
            "mapped": sorted(filter(NVIDIA_LIBRARY.fullmatch, mapped)),
        }
        self.facts["trace"] = json.loads((self.scratch / "trace.json").read_text())
        for observer in ("trace", "pid") if pid else ():
            odd = files_of(self.facts[observer], int(pid)) ^ set(self.facts["mapped"])
            self.expect(not odd, f"{observer} and the process's own map differ in {sorted(odd)}")

    def run(self) -> Report:
        facts, program = self.facts, ["--python", self.python, self.command[1]]
        with self.step("raw"):
            raw = self.output_of("raw", self.python, "-c", RAW_CALLS)
            facts["raw"] = [json.loads(line) for line in raw.stdout.splitlines()]
            facts["raw_end"] = {"status": raw.returncode, "printed": raw.stderr}
        with self.step("check"):
            facts["check"] = self.ask("check", *program, "--test-record", "world.json")
            facts["world"] = json.loads((self.scratch / "world.json").read_text())
        with self.step("trace"):
            self.run_really()
        with self.step("probe"):
            facts["probe"] = self.ask("probe", "--pool", *program)
        if "works" in facts:
            with self.step("comparison"):
                self.compare(program)
            with self.step("repairs"):
                self.try_repairs(program)
        return facts

    def survey(self) -> Report:
        """The machine itself, and a plain check of it."""
        machine: Report = {"seconds": self.facts["seconds"], "problems": self.facts["faults"]}
        with self.step("check"):
            machine["check"] = self.ask("check", "--python", self.python)
        with self.step("nvidia-smi"):
            listing = self.output_of("nvidia-smi", "nvidia-smi", "-q").stdout
            machine["nvidia-smi"] = re.sub(r"((?:Serial Number|PDI) +: ).*", r"\1HIDDEN", listing)
        with self.step("proc"):
            files = Path("/proc/driver/nvidia").glob("gpus/*/information")
            machine["proc"] = [each.read_text() for each in files]
        with self.step("plan"):
            machine["plan"] = self.ask("plan", "torch", "--python", self.python)
        return machine

    def compare(self, program: list[str]) -> None:
        facts = self.facts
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
            facts["explain"] = self.ask("explain", "trace.log", "--python", self.python)
            shared = set(errors_of(facts["explain"])) & set(errors_of(facts["check"]))
            self.expect(bool(shared), f"explain says {errors_of(facts['explain'])}")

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
    really = {True: "works", False: "fails", None: "was cut short"}[facts.get("works")]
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


def program_named(name: str) -> str:
    if not (path := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not a program")
    return os.path.abspath(path)


def parse_arguments() -> argparse.Namespace:
    built = Path(__file__).parent.parent / "build/gpuwhy"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", help="only those with one of these in their name")
    parser.add_argument("--python", type=program_named, default=sys.executable)
    parser.add_argument(
        "--gpuwhy", type=program_named, default=str(built if built.exists() else "gpuwhy")
    )
    parser.add_argument("--output", type=Path, default=Path("gpu-recording.json.gz"))
    parser.add_argument("--limit", type=float, default=120, help="seconds for each scene")
    return parser.parse_args()


def chosen_scenes(environment: Report, wanted: list[str], scratch: Path) -> list[Scene]:
    """The healthy ones come first, as they tell the most."""
    found = [each["name"] for each in environment.get("frameworks", []) if "cuda" in each]
    names = [name for name in found if name in PROGRAMS] or ["driver"]
    scenes = [scene for name in names for scene in scenes_for(name, scratch, name == names[0])]
    scenes.sort(key=lambda scene: not scene.name.endswith("healthy"))
    return [scene for scene in scenes if not wanted or any(part in scene.name for part in wanted)]


def main() -> None:
    options = parse_arguments()
    results: list[Report] = []
    with tempfile.TemporaryDirectory(prefix="gpuwhy-trial-") as folder:
        scratch = Path(folder).resolve()
        machine = Trial(options, scratch, Scene("survey", "driver")).survey()
        environment = machine.get("check", {}).get("environment", {})
        names = [each["name"] for each in environment.get("gpus", [])]
        print(f"GPUs: {names}. A plain check took {machine['seconds'].get('check')} s", flush=True)
        prefix = environment.get("python", {}).get("prefix", "/usr")
        for scene in chosen_scenes(environment, options.scenes, scratch):
            results.append(Trial(options, scratch, scene).run())
            results[0]["machine"] = machine
            text = scrubbed(json.dumps(results), prefix, scratch)
            options.output.write_bytes(gzip.compress(text.encode(), mtime=0))
            print(in_a_line(results[-1]), *results[-1]["faults"], sep="\n  WRONG ", flush=True)
    if not results:
        raise SystemExit(f"no scene has {' or '.join(options.scenes)} in its name")
    wrong = sum(bool(each["faults"]) for each in results)
    print(f"{len(results) - wrong} of {len(results)} scenes agree. Recorded in {options.output}")
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
