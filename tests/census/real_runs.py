"""What really happens to a subject's program, on each machine that the stand-in driver plays."""

import json
import os
import re
import subprocess
from functools import cache
from pathlib import Path

from installs import WORKSPACE, conda_part, find_python, make_once, pip_install, run
from sandbox import PRIVATE_VIEW, stand_in
from subjects import SUBJECTS

A100 = {"STAND_IN_GPU": "NVIDIA A100-SXM4-40GB", "STAND_IN_CAPABILITY": "80"}
OLD_GPU = 61
MACHINES = {
    "fitting": A100,
    "no driver": {"LD_LIBRARY_PATH": ""},
    "old driver": A100 | {"STAND_IN_CUDA": "11040", "STAND_IN_DRIVER": "470.256.02"},
    "old GPU": {
        "STAND_IN_GPU": "NVIDIA GeForce GTX 1080",
        "STAND_IN_CAPABILITY": str(OLD_GPU),
        "STAND_IN_CUDA": "13000",
        "STAND_IN_DRIVER": "580.65.06",
    },
}
# NVIDIA's runtime accepts the stand-in's version, and then asks for what only a real driver has.
STAND_INS_LIMIT = re.compile(
    r"operation not supported|cudaErrorNotSupported|(?:[Ee]rror|context):? 801"
    r"|stand-in driver|ERROR_STAND_IN"
)


def install(name):
    subject = SUBJECTS[name]
    # A source release of NVIDIA's is a stub that fetches from their own index.
    sources = ["--no-binary", subject.from_source] if subject.from_source else []

    def make(prefix):
        run("uv", "venv", "-q", "--python", find_python(subject.python), prefix)
        pip_install(prefix, "--only-binary", ":all:", *sources, *subject.specs.split())

    prefix = make_once(WORKSPACE / "census" / name, make)
    (prefix / "home").mkdir(exist_ok=True)
    (prefix / "home/program.py").write_text(subject.program + "\n")
    return prefix


def on_machine(prefix, machine, *command, **more):
    variables = {
        "HOME": prefix / "home",
        "PATH": f"{prefix}/bin:/usr/bin:/bin",
        "LD_LIBRARY_PATH": stand_in(),
        "SLURM_JOB_ID": "1",
        **MACHINES[machine],
        **more,
    }
    site = next(prefix.glob("lib/*/site-packages"))
    own = [site / each for each in SUBJECTS[prefix.name].library_path.split()]
    variables["LD_LIBRARY_PATH"] = ":".join(
        str(each) for each in [*own, variables["LD_LIBRARY_PATH"]] if each
    )
    return subprocess.run(
        [
            *("timeout", "-k5", "300", "unshare", "-Urmn", "sh", "-c", PRIVATE_VIEW, "sh"),
            *("env", "-i", *(f"{name}={value}" for name, value in variables.items() if value)),
            *command,
        ],
        cwd=prefix / "home",
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def real_run(prefix, machine):
    """It is kept, since the runs take most of the census's time."""
    kept = prefix / f"home/{machine}.json"
    program = (prefix / "home/program.py").read_text()
    if not kept.exists() or json.loads(kept.read_text())["program"] != program:
        # The loader's own log, since a program may end by abort().
        log = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": prefix / "home/loader"}
        if "jax" in program and machine != "no driver":
            log["LD_AUDIT"] = stand_in() / "audit.so"
        done = on_machine(prefix, machine, "python", "program.py", **log)
        mapped = set()
        for path in prefix.glob("home/loader.*"):
            mapped |= set(re.findall(r"calling init: (.*)", path.read_text(errors="replace")))
            path.unlink()
        result = {
            "program": program,
            "status": done.returncode,
            "output": done.stdout[-3000:] + done.stderr[-6000:],
            "mapped": sorted(map(os.path.realpath, mapped)),
        }
        kept.write_text(json.dumps(result, indent=1))
    return json.loads(kept.read_text())


@cache
def targets_in(path):
    """By NVIDIA's own tool: pairs such as ("cubin", 80) and ("ptx", 120)."""
    kept = WORKSPACE / "parts/targets" / f"{path.name}-{path.stat().st_size}"
    if not kept.exists():
        tool = conda_part("cuda-cuobjdump=12.9.82") / "bin/cuobjdump"
        kept.parent.mkdir(exist_ok=True)
        sections = subprocess.check_output(["readelf", "-SW", path], text=True)
        listing = [tool, "--list-elf", "--list-ptx", path] if "nv_fatbin" in sections else ["true"]
        kept.write_bytes(subprocess.run(listing, capture_output=True, check=False).stdout)
    return {
        (kind, int(number)) for number, kind in re.findall(r"sm_(\d+)\w?\.(\w+)", kept.read_text())
    }


def lacks_code(mapped):
    """No kernel runs on the stand-in, so this is told from the files that the process mapped."""
    paths = [Path(path) for path in mapped if "/site-packages/" in path]
    # NVIDIA's release notes: CUDA 13 has dropped this GPU.
    if any(re.match(r"lib(cudart|nvrtc)\.so\.13", path.name) for path in paths):
        return True
    targets = set().union(*(targets_in(path) for path in paths if "/nvidia/" not in str(path)))
    return bool(targets) and not any(
        number <= OLD_GPU and (kind == "ptx" or number // 10 == OLD_GPU // 10)
        for kind, number in targets
    )


def truth_of(name, machine):
    """One of "runs", "reaches the GPU", "not shown", "no code" and "fails"."""
    result = real_run(install(name), machine)
    # An earlier warning may hold the same words.
    error = re.split(r"^Traceback", result["output"], flags=re.M)[-1]
    limit = SUBJECTS[name].limit
    is_hidden = limit and machine != "no driver" and re.search(limit, error)
    if result["status"] != 0 and not is_hidden and not STAND_INS_LIMIT.search(error):
        return "fails"
    if machine == "old GPU" and ("cu13" in SUBJECTS[name].specs or lacks_code(result["mapped"])):
        return "no code"
    # The stand-in loads any kernel, where a real driver refuses those of a later CUDA.
    is_newer = any(re.search(r"lib(cudart|nvrtc)\.so\.1[23]", each) for each in result["mapped"])
    if is_hidden or (machine == "old driver" and is_newer):
        return "not shown"
    return "runs" if result["status"] == 0 else "reaches the GPU"
