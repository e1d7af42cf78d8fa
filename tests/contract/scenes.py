"""Uses of every command and flag. freeze.py plays them on the release, and the tests on this build.

A scene states no expectation. What the release answered is in released.json.
"""

import gzip
import json
import shutil
import sys
import venv
from pathlib import Path

from cli.log_forms import FORMS
from cli.logs import NOISE, OLD_CUDNN
from cli.repairs import make_importable, with_clash, with_installer, with_old_cudnn_on_path
from cli.test_commands import on_terminal
from cli.test_fix_conda import make_conda
from cli.test_imports import notebook
from cli.test_nodes import SRUN, SSH
from cli.test_pid import running
from cli.test_probe import with_working_kernel
from cli.test_snapshot import FORMAT_1
from cli.test_trace import make_importable as make_torch_importable
from cli.toy import Toy
from contract.observer import Observer
from contract.samples import SAMPLES
from elf_files import BUILD, has_namespaces, library
from trees import hashes

SCENES = []
# Its status says which cuDNN it got: 0 for the right one.
TRAIN = """import jax
import ctypes
raise SystemExit(0 if ctypes.CDLL("libcudnn.so.8").cudnnGetVersion() > 8800 else 7)
"""
TARGET = "--python-version 3.11 --platform x86_64 --gpu A100 --driver 550.54.14"
HARDWARE = (".environment.gpus[].name", ".environment.driver.version")


def scene(function):
    SCENES.append(function)
    return function


def play_all(folder, python_folder):
    observer = Observer(python_folder)
    for each in SCENES:
        observer.play(each, Toy(Path(folder, each.__name__), has_namespaces()))
    return observer


def with_fault(toy):
    """JAX gets an old cuDNN from LD_LIBRARY_PATH."""
    with_old_cudnn_on_path(toy)
    toy.write("train.py", TRAIN)
    toy.write("job.out", OLD_CUDNN)


@scene
def help_and_completions(toy, see):
    see.note("--version starts with", toy.run("--version").text.split()[0])
    for line in ("--help", "-h", "help", "help fix", "check -h", "plan --help"):
        see.run(line)
    for shell in ("bash", "zsh", "fish", "csh"):
        see.run(f"completions {shell}")
    # A script of completion that was saved from the release asks in this way.
    for typed in ("sna", "fix --und", "explain library-too"):
        lines = toy.run("--complete", *typed.split()).text.splitlines()
        see.keep(f"--complete {typed}", [each.partition("\t")[0] for each in lines])


@scene
def verdicts(toy, see):
    see.run("check --json", label="no framework")
    toy.jax()
    toy.write("train.py", "import jax\n")
    toy.write("torch_only.py", "import torch\n")
    see.run("check train.py --json", show=[".environment.python.kind"])
    see.run("train.py")
    see.run("check torch_only.py --json")
    see.run("fix --json", label="healthy")
    see.run("fix torch_only.py --json")
    warning = {"XLA_PYTHON_CLIENT_PREALLOCATE": "FALSE"}
    for command in ("check", "fix"):
        for level in ("error", "warning"):
            see.run(f"{command} --json --fail-on {level}", **warning)
    see.run("check --json", STAND_IN_FAULT="cuInit:803")
    see.run("fix --json", STAND_IN_FAULT="cuInit:803")
    for line in ("check absent.py", "check --no-such-flag", "check --python absent", "nonsense"):
        see.run(line)
    for line in ("check --ignore no-such-code", "check --from absent.json", "fix absent.py"):
        see.run(line)


@scene
def check(toy, see):
    with_fault(toy)
    toy.write("cuda/version.json", '{"cuda": {"version": "12.4.1"}}')
    nvcc = toy.ptxas("cuda/bin", "12.4.131")
    shutil.copy(nvcc, nvcc.with_name("nvcc"))
    toy.variables |= {"CUDA_HOME": str(toy.root / "cuda"), "STAND_IN_DISPLAY": "1"}
    venv.create(toy.root / ".venv", symlinks=True)
    toy.write("demo.ipynb", notebook("x = 1", "import jax"))
    see.run("check train.py --json", show=[".findings[].subject", ".findings[].found"])
    see.run("check demo.ipynb --json", show=[".findings[].location.cell"])
    see.run("check --json --imports jax --gpu A100 --driver 550.54.14", show=HARDWARE)
    see.run("check --json --python env", PATH="", show=[".environment.python.prefix"])
    see.run("check --json --ignore library-too-old")
    see.run("check --json --ignore library-too-old:libcudnn.so.8")
    see.run("check --json --ignore library-too-old:libcublas.so.12")
    loads = toy.check("--all-loads").report["loads"]
    see.note("--all-loads lists libc", "libc.so.6" in [each["name"] for each in loads])
    see.run("check --all-loads")
    for form in ("text", "json", "html"):
        see.run(f"check --format {form}")
    hidden = see.run("check train.py --format markdown --hide train")
    see.note("--hide leaves the word", "train" in hidden.text)
    see.run("check --for-python")


@scene
def ways_to_find_a_library(toy, see):
    toy.torch()
    lib = toy.site / "torch/lib"
    line, show = "check --json --imports torch", [".loads[].found_by"]
    see.run(line, show=show, label="runpath")
    see.run(line, show=show, LD_PRELOAD=str(lib / "libcudnn.so.8"))
    library(lib / "libtorch_global_deps.so", needs=["libcudnn.so.8"], rpath="$ORIGIN")
    see.run(line, show=show, label="rpath")
    toy.write("train.py", f"import ctypes\nctypes.CDLL('{lib}/libcudnn.so.8')\nimport torch\n")
    see.run("check train.py --json", show=show)


@scene
def which(toy, see):
    with_fault(toy)
    winner = [".searches[].winner.path", ".searches[].winner.found_by"]
    toy.write("demo.ipynb", notebook("import jax"))
    toy.write("later.py", "def main():\n    import jax\n")
    see.run("which cudnn train.py --json", show=winner)
    see.run("which cudnn demo.ipynb --format json --python env", show=winner, PATH="")
    see.run("which cudnn later.py --json", show=winner)
    see.run("which ptxas --json --imports jax --gpu A100 --driver 550.54.14")
    see.run("which libnothing.so.3 --format text")
    see.run("which")


@scene
def explain(toy, see):
    with_fault(toy)
    toy.write("noise.out", NOISE + "[CudaDevice(id=0)]\n")
    toy.write("plain.out", "step 1\n")
    toy.write("vague.out", "DNN library initialization failed\n")
    toy.write("warning.out", "Can't find libdevice directory\n")
    toy.write("job.ipynb", FORMS["notebook"](OLD_CUDNN))
    toy.write("bug.out", "RuntimeError: CUDA error: device-side assert triggered\n")
    for log in ("job", "noise", "plain", "vague", "bug", "absent"):
        see.run(f"explain {log}.out --json")
    see.run("explain job.ipynb --json")
    for level in ("error", "warning"):
        see.run(f"explain warning.out --json --fail-on {level}")
    see.run("explain job.out --json --ignore library-too-old")
    see.run(
        "explain job.out --json --python env --imports jax --gpu A100 --driver 550.54.14",
        show=[*HARDWARE, ".environment.python.prefix"],
    )
    for form in ("text", "json", "html"):
        see.run(f"explain job.out --format {form}")
    see.run("explain job.out --format markdown --hide job")
    see.run("explain --json", show=[".codes[].code"])
    for line in ("explain - --json <job.out", "explain --json <job.out"):
        result = toy.run("-c", f'"$0" {line}', BUILD / "gpuwhy", program="/bin/sh")
        see.note(line, result.status, *result.findings)


@scene
def run(toy, see):
    with_fault(toy)
    see.run("run -- python train.py")
    see.run("run --ignore library-too-old -- python train.py")
    toy.write("job.sh", "env/bin/python train.py")
    line = "run --python env --imports jax --gpu A100 --driver 550.54.14 -- /bin/sh job.sh"
    see.run(line, PATH="")
    printed = see.run("run --print -- python train.py").text
    started = toy.run("-c", f"{printed}python train.py", program="/bin/sh")
    see.note("the status after the lines of --print", started.status)
    toy.write("not-a-program", "")
    for command in ("run", "trace"):
        see.run(f"{command} -- /bin/sh -c 'exit 42'")
        see.run(f"{command} --no-such-flag -- python train.py")
        see.run(f"{command} -- ./not-a-program")
        see.run(f"{command} -- no-such-command")


@scene
def unsafe_fixes(toy, see):
    with_clash(toy, cuda="11.6")
    toy.write("train.py", f"import torch\n{TRAIN}")
    see.run("run -- python train.py")
    see.run("run --unsafe-fixes -- python train.py")
    see.run("fix train.py --unsafe-fixes")


@scene
def fix_by_a_hook(toy, see):
    with_fault(toy)
    see.note("the program's status at first", toy.run("train.py", program=toy.python).status)
    before = hashes(toy.prefix)
    see.run("fix train.py --json", show=[".repair.kind", ".repair.replayed"])
    see.run("fix --format json --imports jax --gpu A100 --driver 550.54.14", show=HARDWARE)
    see.run("fix --format text --ignore library-too-old")
    see.run("fix train.py --apply", label="nobody answers")
    see.note("unchanged so far", hashes(toy.prefix) == before)
    see.run("fix train.py --apply --yes --json --python env", PATH="")
    see.note("the program's status", toy.run("train.py", program=toy.python).status)
    see.run("fix --undo")
    see.note("unchanged after --undo", hashes(toy.prefix) == before)


@scene
def fix_by_an_installer(toy, see):
    with_installer(toy, f"[ ! -e {toy.root}/fails ] || exit 1")
    see.run("check --json")
    see.run("fix --json", show=[".repair.kind"])
    toy.write("fails", "")
    see.run("fix --apply -y", label="the installer fails")
    (toy.root / "fails").unlink()
    see.run("fix --apply -y")


@scene
def plan(toy, see):
    asked = [*HARDWARE, ".plan.platform", ".environment.python.version"]
    see.run(f"plan torch==2.5.1 --json {TARGET}", show=asked)
    dated = see.run(f"plan torch --as-of 2024-06 --format json {TARGET}", show=[".plan.as_of"])
    see.note("torch in June 2024", *versions_of("torch", dated))
    see.run(f"plan torch==2.5.1 --json {TARGET.replace('x86_64', 'aarch64')}", show=asked)
    own = see.run("plan torch==99 --json --python env --imports torch", PATH="").report
    planned = own["environment"]["python"]["version"].split(".")[:2]
    see.note("--python gives the version", planned == list(map(str, sys.version_info[:2])))

    toy.write("new.txt", "torch\n")
    toy.write("cap.txt", "torch<2.5\n")
    for flags in (
        "-r new.txt -c cap.txt -U",
        "--requirement new.txt --constraint cap.txt --upgrade",
    ):
        result = see.run(f"plan {flags} --json {TARGET}")
        see.note(f"torch with {flags}", *versions_of("torch", result))
    for flag in ("-i", "--index-url", "--extra-index-url"):
        index = "https://download.pytorch.org/whl/cu118"
        result = see.run(f"plan torch==2.5.1 {flag} {index} --json {TARGET}")
        see.note(f"torch with {flag}", *versions_of("torch", result))
    for flag in ("-f", "--find-links"):
        links = "https://storage.googleapis.com/jax-releases/jax_cuda_releases.html"
        result = see.run(f"plan 'jax[cuda12_pip]==0.4.23' {flag} {links} --json {TARGET}")
        see.note(f"jaxlib with {flag}", *versions_of("jaxlib", result))
    for level in ("error", "warning"):
        see.run(f"plan 'jax[cuda12_local]==0.4.30' --json --fail-on {level} {TARGET}")
    see.run("plan absent.txt")

    file = toy.write("requirements.txt", "torch==2.5.1\n")
    line = "plan requirements.txt --python-version 3.11 --platform x86_64"
    line += " --gpu 12.0 --driver 580.95"
    see.run(f"{line} --json")
    see.run(f"{line} --json --ignore gpu-arch-unsupported")
    see.run(f"{line} --format html")
    see.run(f"{line} --format markdown --hide requirements")
    see.note("changed without --write", file.read_text() != "torch==2.5.1\n")
    see.run(f"{line} --format text --write")
    see.run(f"{line} --json", label="after --write")


def versions_of(name, result):
    packages = result.report["plan"]["packages"]
    return [each["version"] for each in packages if each["name"] == name]


@scene
def probe(toy, see):
    with_working_kernel(toy)
    toy.write("train.py", "import jax\n")
    see.run("probe train.py --json --pool", show=[".steps[].step"])
    steps = [".steps[].result"]
    see.run("probe --format json --python env --imports jax", PATH="", show=steps)
    see.run("probe --json --pool", STAND_IN_USED_MIB="2000", show=steps)
    for fault in ("999", "crash"):
        see.run("probe --json", STAND_IN_FAULT=f"cuLaunchKernel:{fault}", show=steps)
    see.run("probe --json", STAND_IN_FAULT="cuLaunchKernel:hang", GPUWHY_DEADLINE="1", show=steps)
    see.run("probe --format text --ignore device-unavailable", STAND_IN_FAULT="cuLaunchKernel:999")
    see.run("probe --json --fail-on warning", XLA_PYTHON_CLIENT_PREALLOCATE="FALSE")
    # It reads these two, and refuses them: it tries only the real GPU.
    see.run("probe --gpu A100 --driver 550.54.14")


@scene
def trace(toy, see):
    toy.jax()
    toy.torch()
    make_importable(toy)
    make_torch_importable(toy)
    old = toy.cudnn("old", "8.0.5")
    library(toy.root / "old/libnccl.so.2")
    toy.ptxas("elsewhere", "10.1.243")
    own = toy.site / "torch/lib/libcudnn.so.8"

    def watch(label, script, flags="--json -o"):
        toy.write("train.py", script)
        line = f"trace {flags} report -- python train.py"
        return see.run(line, label=label, file="report", show=[".differences[].kind"])

    def unseen(path):
        return f"getattr(__import__('ctypes'), 'CD' + 'LL')({str(path)!r}[:])\n"

    toy.write("train.py", "import torch")
    see.run("trace --format json --all-loads --output report -- python train.py", file="report")
    watch("text", "import torch", "--format text --python env --imports torch -o")
    watch("assumed", "import torch", "--json --gpu A100 --driver 550.54.14 -o")
    watch("another file", unseen(old) + "import torch")
    watch("ignored", unseen(old) + "import torch", "--json --ignore library-too-old -o")
    watch("an unseen import", "__import__('hcrot'[::-1])")
    watch("one more library", unseen("old/libnccl.so.2") + "import torch")
    watch("a signal", "import os\nos.kill(os.getpid(), 15)")
    compiles = "subprocess.run(['elsewhere/ptxas', 'a.ptx', '-o', 'a.cubin'])"
    watch("ptxas", f"import jax, subprocess\n{compiles}")
    away, back = f"os.rename('{own}', 'away')", f"os.rename('away', '{own}')"
    watch("gone for a while", f"import os\n{away}\ntry:\n    import torch\nfinally:\n    {back}")
    (toy.site / "nvidia/cuda_nvcc/bin/ptxas").unlink()
    watch("a ptxas after all", f"import jax, subprocess\n{compiles}")
    library(toy.site / "torch/lib/libtorch_cuda.so")
    toy.write(toy.site / "torch/__init__.py", "from torch import _C\n")
    watch("not loaded", "import torch")

    result = toy.run("trace", "--json", "--", "/bin/sh", "-c", "echo $GPUWHY_TRACE:$LD_AUDIT")
    see.note("GPUWHY_TRACE and LD_AUDIT are set", all(result.text.strip().split(":")))
    see.note("status in the report on stderr", json.loads(result.errors)["command"]["status"])


@scene
def a_running_process(toy, see):
    toy.torch()
    make_torch_importable(toy)
    # A process in another user namespace cannot be read.
    toy.namespaces = False
    with running(toy, "import os, torch\nopen('pid', 'w').write(str(os.getpid()))"):
        pid = (toy.root / "pid").read_text()
        see.run("check --json --pid PID", pid=pid)
        see.run("which cudnn --json --pid PID", pid=pid, show=[".searches[].winner.path"])
        toy.torch()
        see.run("check --json --pid PID", pid=pid, label="replaced", show=[".loads[].on_disk"])
        (toy.site / "torch/lib/libcudnn.so.8").unlink()
        see.run("check --json --pid PID", pid=pid, label="deleted", show=[".loads[].on_disk"])


@scene
def snapshot_and_diff(toy, see):
    toy.jax()
    toy.write("train.py", "import jax\n")
    toy.write("job.out", OLD_CUDNN)
    see.run("snapshot train.py -o old.json")
    see.run("diff old.json --json")
    see.run("diff old.json absent.json")
    see.run("diff old.json old.json --imports mine --format json")
    line = "snapshot --python env --imports jax --gpu A100 --driver 550.54.14 --hide train"
    see.note("--hide leaves the word", "train" in see.run(f"{line} train.py", PATH="").text)

    toy.put_first("LD_LIBRARY_PATH", toy.cudnn("old", "8.3.2").parent)
    toy.variables |= {"STAND_IN_DRIVER": "550.54.14", "STAND_IN_GPU": "NVIDIA L4"}
    for info in toy.site.glob("jax*.dist-info"):
        shutil.rmtree(info)
    toy.jax("0.4.9", "0.4.9+cuda12.cudnn88", ptxas="12.5.82")
    see.run("snapshot train.py --output new.json")
    see.run("diff old.json new.json --json", show=[".differences[].kind"])
    see.run("diff old.json env --format text --all")

    toy.variables = {}
    shutil.rmtree(toy.prefix)
    for command in ("check", "fix", "which cudnn", "explain job.out", "plan torch==2.5.1"):
        see.run(f"{command} --json --from new.json")
    see.run("check --json --from new.json --imports mine")
    see.run("which cudnn --json --from new.json --imports mine")


@scene
def other_machines(toy, see):
    """The ssh and the srun here start their command on this machine."""
    toy.jax()
    toy.write("env/bin/ssh", SSH, 0o755)
    toy.write("env/bin/srun", SRUN, 0o755)
    toy.write("nodes/gpu1", f"export LD_LIBRARY_PATH={toy.variables.pop('LD_LIBRARY_PATH')}\n")
    toy.write("nodes/dead", "exit 255")
    (toy.root / "home").mkdir()
    toy.variables |= {"PATH": f"{toy.prefix}/bin:/usr/bin:/bin", "TMPDIR": str(toy.root / "home")}
    show = [".nodes[].node", ".nodes[].verdict"]
    see.run("check --json --on ssh:gpu1,dead --timeout 20", show=show)
    see.run("check --json --on slurm --setup 'export CUDA_VISIBLE_DEVICES='", show=show)
    see.run("snapshot --on ssh:gpu1 --setup true --timeout 20")
    see.run("check --as-node")
    see.run("snapshot --as-node")


@scene
def variables_and_kinds_of_python(toy, see):
    toy.jax()
    toy.torch()
    see.note("colour on a terminal", "\x1b[" in on_terminal(toy, 80))
    toy.variables["NO_COLOR"] = "1"
    see.note("colour with NO_COLOR", "\x1b[" in on_terminal(toy, 80))
    python = [".environment.python.prefix", ".environment.python.kind"]
    line = "check --json --imports jax"
    see.run(line, PATH="", GPUWHY_CALLING_PYTHON=str(toy.python), show=python)
    with (toy.prefix / "pyvenv.cfg").open("a") as file:
        file.write("uv = 0.9.0\n")
    see.run(line, label="made by uv", show=python)
    make_conda(toy)
    see.run("check --json", label="made by conda", show=python)
    shutil.rmtree(toy.prefix / "conda-meta")
    see.run("check --json", label="no environment", show=python)


@scene
def python_package(toy, see):
    with_fault(toy.with_gpuwhy(see.python_folder))
    code = """import json, warnings, gpuwhy
report = gpuwhy.check("train.py", imports=["jax"], python="env", gpu="A100", driver="550.54.14")
(finding,) = report.findings
seen = {
    "Report": [report.verdict, bool(report), report.text == str(report), report.data["schema"]],
    "Finding": [finding.code, finding.severity, finding.confidence, finding.subject],
    "the rest of Finding": [finding.framework, finding.message == finding.data["message"]],
    "ignore": [gpuwhy.check("train.py", ignore="library-too-old").verdict],
    "find_program": [gpuwhy.find_program()],
}
for name, call in {
    "require": lambda: gpuwhy.require("jax"),
    "require with ignore": lambda: gpuwhy.require("jax", ignore=["library-too-old"]),
    "require of an absent module": lambda: gpuwhy.require("absent"),
    "check of an absent script": lambda: gpuwhy.check("absent.py"),
}.items():
    try:
        seen[name] = [call()]
    except Exception as error:
        seen[name] = [type(error).__name__, hasattr(error, "report")]
print(json.dumps(seen))
"""
    result = toy.run(toy.write("uses.py", code), program=toy.python)
    assert result.status == 0, result.errors
    for question, answer in result.report.items():
        see.note(question, *answer)
    module = toy.run("-m", "gpuwhy", "train.py", "--json", program=toy.python)
    see.note("python -m gpuwhy", module.status, *module.findings)


@scene
def a_real_snapshot(toy, see):
    """Of PyPI's torch 2.5.1 and JAX 0.4.35, taken by the release."""
    toy.write("real.json", gzip.decompress((SAMPLES / "snapshot.json.gz").read_bytes()))
    toy.variables = {}
    show = [".findings[].subject", ".findings[].severity", ".loads[].name", *HARDWARE]
    for line in ("check", "check --imports torch", "check --imports jax", "fix"):
        report = see.run(f"{line} --json --from real.json", show=show).report
        decisive = [each for each in report["unknowns"] if each.get("decisive")]
        counts = f"findings={len(report['findings'])}", f"decisive_unknowns={len(decisive)}"
        see.note(f"counts of {line}", *counts)
    see.run("check --json --from real.json --imports torch --gpu A100", show=HARDWARE[:1])
    see.run("check --json --from real.json --imports torch --all-loads", show=[".loads[].found_by"])
    see.run("which cudnn --json --from real.json", show=[".searches[].winner.path"])
    see.run("diff real.json real.json --json")
    shutil.copy(FORMAT_1, toy.root / "toy.json")
    see.run("check --json --from toy.json --all-loads", show=[".loads[].found_by"])
    see.run("diff real.json toy.json --json --imports torch", show=[".differences[].kind"])
