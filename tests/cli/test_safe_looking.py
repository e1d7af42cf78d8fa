"""`check` runs no file of the project's, and `run` starts its command whatever happens."""

import json
import os
import signal
import subprocess
import time

import pytest

from cli.test_imports import notebook
from cli.toy import cudnn_source
from elf_files import BUILD, library

BANNER = "Cuda compilation tools, release 11.0, V11.0.221"


@pytest.fixture
def project(toy):
    """Each of its files leaves a mark if it runs."""
    mark = toy.root / "ran"
    toy.jax(cudnn=None, ptxas=None)
    constructor = f'''int creat(const char*, int);
        __attribute__((constructor)) static void ran(void) {{ creat("{mark}", 0600); }}'''
    for name in ("libcudnn.so.8", "libcuda.so.1", "libnvidia-ml.so.1"):
        for folder in (".", "lib"):
            library(toy.root / folder / name, sources=[constructor, cudnn_source("8.9.2")])
    for name in ("ptxas", "nvcc", "gcc", "python", "python3"):
        toy.write(f"bin/{name}", f"#!/bin/sh\n: > {mark}\n", 0o755)
    for name in ("linecache", "os", "site", "sitecustomize", "encodings/__init__", "tokenize"):
        toy.write(f"{name}.py", f"open({str(mark)!r}, 'w')\n")
    yield toy
    assert not mark.exists()


@pytest.mark.parametrize(
    "line",
    [
        'os.environ["PATH"] = "./bin:" + os.environ["PATH"]',
        'os.environ["PATH"] = os.path.join(os.path.dirname(__file__), "bin")',
        'os.environ["PATH"] = "/proc/self/cwd/bin"',
        'ctypes.CDLL("./libcudnn.so.8")',
        'ctypes.CDLL("lib/libcuda.so.1")',
    ],
)
def test_what_a_script_names_is_not_run(project, line):
    result = project.check(script=f"import ctypes, os\n{line}\nimport jax\n")
    assert any("of the project's" in each["why"] for each in result.report["unknowns"])


def test_nor_is_its_compiler(project):
    project.torch()
    script = 'import os\nos.environ["CUDA_HOME"] = "."\nos.environ["CC"] = "bin/gcc"\n'
    result = project.check(script=script + "from torch.utils.cpp_extension import load\nload()\n")
    assert any("bin/nvcc" in each["what"] for each in result.report["unknowns"])


def test_a_tool_of_the_projects_is_judged_by_its_bytes(project):
    project.cudnn_wheel("8.9.2")
    project.write("bin/ptxas", f"#!/bin/sh\n: > ran; echo '{BANNER}'\n", 0o755)
    result = project.check(script='import os\nos.environ["PATH"] = "bin"\nimport jax\n')
    assert (result.first["code"], result.first["found"]) == ("ptxas-too-old", "11.0.221")


@pytest.mark.parametrize("entry", [".", "", "./"])
def test_the_working_directory_on_a_search_path_runs_nothing(project, entry):
    project.put_first("LD_LIBRARY_PATH", entry)
    result = project.check(script="import jax\n")
    assert any("of the project's" in each["why"] for each in result.report["unknowns"])


def put_kernel(toy, folder, program, **variables):
    spec = {"argv": [str(program), "-m", "ipykernel"], "env": variables}
    toy.write(f"{folder}/kernel.json", json.dumps(spec))
    toy.write("demo.ipynb", notebook("import jax"))


USERS_KERNEL = "home/.local/share/jupyter/kernels/lab"


def test_a_kernels_variables_run_nothing(project):
    root = project.root
    put_kernel(
        project,
        USERS_KERNEL,
        project.python,
        PATH=f"{root}/bin",
        LD_LIBRARY_PATH=f"{root}/lib:.",
        LD_PRELOAD=f"{root}/libcudnn.so.8",
        PYTHONHOME=str(root),
        PYTHONPATH=".",
    )
    assert "kernel lab" in project.check("demo.ipynb").text


@pytest.mark.parametrize("program", ["./bin/python", "{}/bin/python"])
def test_a_kernel_that_starts_a_program_of_the_projects_is_refused(project, program):
    put_kernel(project, USERS_KERNEL, program.format(project.root))
    result = project.run("demo.ipynb")
    assert (result.status, "--python" in result.errors) == (2, True)


def test_a_notebook_cannot_name_a_kernel_by_a_path(project):
    put_kernel(project, USERS_KERNEL, project.python)
    put_kernel(project, "own", project.root / "bin/python")
    project.write("demo.ipynb", notebook("import jax", kernel="../../../../../own"))
    assert "is not installed" in project.check("demo.ipynb").text


@pytest.mark.parametrize(("wish", "winner"), [(None, "own"), ("0", "users")])
def test_jupyter_prefers_the_kernel_of_a_virtual_environment(toy, wish, winner):
    toy.jax()
    put_kernel(toy, USERS_KERNEL, toy.python, CUDA_VISIBLE_DEVICES="users")
    put_kernel(toy, "env/share/jupyter/kernels/lab", toy.python, CUDA_VISIBLE_DEVICES="own")
    toy.variables |= {"JUPYTER_PREFER_ENV_PATH": wish} if wish else {}
    assert winner in toy.check("demo.ipynb").first["message"]


def test_outside_one_it_prefers_the_users(toy):
    toy.jax()
    toy.write("base/bin/python", "", 0o755)
    put_kernel(toy, USERS_KERNEL, toy.python, CUDA_VISIBLE_DEVICES="users")
    put_kernel(toy, "base/share/jupyter/kernels/lab", toy.python, CUDA_VISIBLE_DEVICES="own")
    toy.variables["PATH"] = str(toy.root / "base/bin")
    assert "users" in toy.check("demo.ipynb").first["message"]


def under_limit(toy, mebibytes, *arguments):
    limited = f'ulimit -v {mebibytes << 10} && exec "$@"'
    return toy.run("-c", limited, "sh", BUILD / "gpuwhy", *arguments, program="/bin/sh")


def test_libraries_may_be_larger_than_the_address_space(clash):
    for path in [*clash.site.glob("torch/lib/*"), *clash.site.glob("nvidia/*/lib/*.so*")]:
        os.truncate(path, 2 << 30)
    free, limited = clash.check(), under_limit(clash, 500, "--json")
    assert limited.report["findings"] == free.report["findings"] != []
    assert limited.report["loads"] == free.report["loads"]
    assert "ulimit -v of 500 MiB" in limited.text


@pytest.mark.parametrize("mebibytes", [24, 32, 48, 500])
def test_run_starts_its_command_under_any_limit(clash, mebibytes):
    result = under_limit(clash, mebibytes, "run", "--", "/bin/sh", "-c", "exit 7")
    assert result.status == 7, result.errors


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGBUS])
def test_run_starts_its_command_when_the_examination_dies(toy, number):
    python = toy.write("slow/python", "#!/bin/sh\necho $PPID > examiner\nexec /bin/sleep 20", 0o755)
    command = toy.command(BUILD / "gpuwhy", "run", "--python", python, "/bin/sh", "-c", "exit 7")
    with subprocess.Popen(command, cwd=toy.root, stderr=subprocess.PIPE, text=True) as process:
        examiner = toy.root / "examiner"
        while not examiner.exists() or not examiner.read_text():
            time.sleep(0.01)
        os.kill(int(examiner.read_text()), number)
        assert "left as it is" in process.stderr.read()
    assert process.returncode == 7
