"""A snapshot answers as the machine did, tells nothing private, and is read with suspicion."""

import json
import random
import shutil
import socket
import subprocess
import zlib
from pathlib import Path

import pytest

from cli.toy import Result, Toy
from elf_files import BUILD, has_namespaces
from schemas import valid

FORMAT_1 = Path(__file__).with_name("snapshot-1.json")
SCRIPT = "import jax\nimport torch\n"
LOG = "Loaded runtime CuDNN library: 8.3.2 but source was compiled with: 8.8.0.\n"
QUESTIONS = [
    ["train.py"],
    ["--imports", "torch,jax"],
    ["--imports", "jax"],
    ["--imports", "jax,torch", "--gpu", "A100", "--driver", "550.54.14"],
    ["which", "cudnn", "train.py"],
    ["which", "cublas", "--imports", "jax"],
    ["which", "ptxas", "--imports", "jax"],
    ["which", "nccl", "--imports", "torch"],
    ["fix", "train.py"],
]


def ask(*arguments, stdin=None):
    """On a machine with no Python."""
    command = [BUILD / "gpuwhy", *arguments]
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, env={}, timeout=30, check=False
    )
    return Result(done.returncode, done.stdout, done.stderr)


def sealed(snapshot):
    content = {name: value for name, value in snapshot.items() if name != "checksum"}
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return json.dumps(content | {"checksum": f"{zlib.crc32(text.encode()):08x}"})


@pytest.fixture(scope="module")
def gone(tmp_path_factory):
    """The snapshot of an environment that has since been deleted, and its live answers."""
    toy = Toy(tmp_path_factory.mktemp("gone"), has_namespaces())
    toy.jax()
    toy.torch()
    toy.write("train.py", SCRIPT)
    toy.write(toy.site / "other/__init__.py", "import torch\n")
    live = [toy.run(*question, "--json") for question in QUESTIONS]
    assert toy.run("snapshot", "train.py", "-o", "taken.json").status == 0
    shutil.rmtree(toy.prefix)
    (toy.root / "train.py").unlink()
    return toy.root / "taken.json", live


def paths_aside(text, snapshot):
    """The test's own folder is named after the user."""
    return text.replace(str(snapshot.parent), json.loads(snapshot.read_text())["working_directory"])


@pytest.mark.parametrize("number", range(len(QUESTIONS)), ids=map(" ".join, QUESTIONS))
def test_it_answers_as_the_machine_did(gone, number):
    snapshot, live = gone
    answer = ask(*QUESTIONS[number], "--json", "--from", snapshot)
    assert answer.text == paths_aside(live[number].text, snapshot)
    assert answer.status == live[number].status != 2


def test_it_and_its_reports_meet_their_schemas(gone):
    valid("snapshot", gone[0].read_text())
    for command in (["check"], ["fix"], ["plan", "jax[cuda12]"]):
        assert valid("report", ask(*command, "--json", "--from", gone[0]).text)["loads"]


def test_a_log_is_joined_with_it(gone):
    result = ask("explain", "-", "--from", gone[0], stdin=LOG)
    assert result.status == 1
    assert "site-packages/torch/lib/libcudnn.so.8" in result.text


def test_a_plan_is_for_its_gpu(gone):
    report = ask("plan", "torch", "--json", "--from", gone[0]).report
    assert report["environment"]["gpus"][0]["compute_capability"] == "8.9"


def test_fix_only_shows(gone):
    assert "On the machine of the snapshot" in ask("fix", "--from", gone[0]).text
    for flag in ("--apply", "--undo"):
        assert ask("fix", flag, "--from", gone[0]).status == 2


@pytest.mark.parametrize(
    "question",
    [
        ["--imports", "other"],
        ["--imports", "my_own_module"],
        ["which", "libfoo.so.1"],
        ["which", "cudnn", "--imports", "my_own_module"],
    ],
)
def test_what_it_does_not_hold_is_unknown(gone, question):
    result = ask(*question, "--json", "--from", gone[0])
    assert result.status == 3
    assert not result.report.get("findings")
    assert "the snapshot holds nothing on" in result.report["unknowns"][0]["why"]


def test_another_script_is_not_taken_for_its_own(gone):
    result = ask("eval.py", "--from", gone[0])
    assert (result.status, "does not hold eval.py, but train.py" in result.errors) == (2, True)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("command", [["check"], ["fix"], ["which", "ptxas"], ["plan", "torch"]])
def test_reading_runs_nothing_and_opens_none_of_its_paths(command, tmp_path):
    calls = tmp_path / "calls"
    gpuwhy = [BUILD / "gpuwhy", *command, "--from", FORMAT_1]
    subprocess.run(["strace", "-fqqo", calls, "-etrace=%file", *gpuwhy], check=False)
    assert calls.read_text().count("execve(") == 1
    assert "/home/USER" not in calls.read_text()


def test_format_1_stays_readable():
    valid("snapshot", FORMAT_1.read_text())
    result = ask("--json", "--from", FORMAT_1)
    assert result.findings == ["error library-too-old"]
    assert result.first["fixes"][0]["replayed"]
    assert ask("--imports", "jax", "--from", FORMAT_1).status == 0


def test_a_login_nodes_snapshot_can_be_asked_about_a_gpu(toy):
    toy.jax(ptxas="10.1.243")
    del toy.variables["LD_LIBRARY_PATH"]
    snapshot = toy.run("snapshot").text
    result = ask("--from", "-", "--gpu", "RTX 4090", "--json", stdin=snapshot)
    assert result.findings == toy.check("--gpu", "RTX 4090").findings == ["warning ptxas-too-old"]


def test_a_variable_that_the_script_builds_a_path_from_is_kept(toy):
    toy.jax(ptxas=None)
    toy.variables["CUDA_DIR"] = str(toy.ptxas("cuda/bin", "10.1.243").parent)
    toy.write("train.py", "import os\nos.environ['PATH'] = os.environ['CUDA_DIR']\nimport jax\n")
    result = ask("--from", "-", "--json", stdin=toy.run("snapshot", "train.py").text)
    assert result.report["tools"][0]["version"] == "10.1.243"


UUID = "GPU-8932f937-d72c-4106-c12f-20bd9faed9f6"
PRIVATE = [
    *("mkowal", "colleague", "gpu-box-17", "hunter2", "s3cr3t", "hf_abcdefghij", "8932f937"),
    *("tax-return", "apollo", "424242"),
]


@pytest.fixture
def private(tmp_path):
    toy = Toy(tmp_path / "mkowal", has_namespaces())
    toy.jax()
    toy.torch()
    requirement = "thing @ https://me:hunter2@example.org/thing.whl?sig=s3cr3t"
    toy.package("vllm", "1.0", requires=[requirement])
    toy.package("mkowal_tools", "1.0")
    toy.package("xformers", "1.0", requires=["tiktoken==0.7.0"])
    toy.write("tax-return.pdf", "")
    toy.write("tax-return/notes.py", "")
    toy.write(
        "train.py",
        "import os\nos.environ['HF_TOKEN'] = 'hf_abcdefghij'\n"
        "os.environ['TF_TOKEN_app'] = 's3cr3t'\n" + SCRIPT,
    )
    toy.variables |= {
        "HOME": str(toy.root),
        "USER": "mkowal",
        "HOSTNAME": "gpu-box-17.example.org",
        "TF_VAR_password": "hunter2",
        "CUDA_VISIBLE_DEVICES": f"0,{UUID}",
        "XLA_FLAGS": f"--xla_dump_to=/scratch/MKowal/gpu-box-17/{socket.gethostname()}",
        "STAND_IN_HOLDER": "424242",
        "STAND_IN_USED_MIB": "24500",
    }
    toy.variables["PATH"] += ":/home/colleague/bin:/projects/apollo/bin"
    return toy


def assert_tells_nothing(text):
    assert [word for word in PRIVATE if word in text.lower()] == []
    assert socket.gethostname() == "localhost" or f"/{socket.gethostname()}" not in text


def test_it_tells_nothing_private_and_still_replays(private):
    snapshot = private.run("snapshot", "train.py", "--hide", "apollo").text
    assert_tells_nothing(snapshot)
    assert "tiktoken==0.7.0" in snapshot
    result = ask("--from", "-", "--json", stdin=snapshot)
    assert result.findings == private.check("train.py").findings
    assert result.report["environment"]["python"]["path"] == "/home/USER/env/bin/python"


@pytest.mark.parametrize("user", ["nvidia", "jaxlib", "so"])
def test_a_user_with_the_name_of_something_that_loads(clash, user):
    clash.variables["USER"] = user
    snapshot = clash.run("snapshot", "--imports", "jax,torch").text
    assert ask("--from", "-", "--json", stdin=snapshot).findings == ["error library-too-old"]


def edited(change):
    snapshot = json.loads(FORMAT_1.read_text())
    change(snapshot)
    return sealed(snapshot)


BAD = {
    "it is empty": lambda: "",
    "cut short": lambda: FORMAT_1.read_text()[:9000],
    "has been edited": lambda: FORMAT_1.read_text().replace("8.3.2", "8.9.2"),
    "over 32 MiB": lambda: "{" + " " * (33 << 20),
    "Update gpuwhy": lambda: edited(lambda each: each.update(snapshot=2)),
    "is a report": lambda: '{"schema": 1, "verdict": "ok"}',
    "not a snapshot": lambda: "Traceback (most recent call last):",
    "nested too deeply": lambda: '{"a":' + "[" * 100_000,
    "/packages is not a list": lambda: edited(lambda each: each.update(packages=7)),
    "targets is missing": lambda: edited(lambda each: each["facts"].update(gpu_code={"/a": [{}]})),
    "/python/executable is missing": lambda: edited(lambda each: each.pop("python")),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_snapshot_gets_a_clear_error(cause):
    result = ask("--from", "-", stdin=BAD[cause]())
    assert (result.status, result.text) == (2, "")
    assert cause in result.errors


def test_one_that_was_only_saved_anew_is_read(tmp_path):
    text = json.dumps(json.loads(FORMAT_1.read_text()), indent=2).replace("\n", "\r\n")
    (tmp_path / "windows.json").write_text(text, encoding="utf-16")
    assert ask("--from", tmp_path / "windows.json").text == ask("--from", FORMAT_1).text != ""


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def forged(seed):
    chance = random.Random(seed)
    snapshot = json.loads(FORMAT_1.read_text())
    for holder, key in chance.sample(list(places(snapshot)), 6):
        holder[key] = type(holder[key])()
    return sealed(snapshot)


@pytest.mark.parametrize("seed", range(6))
def test_a_forged_one_never_crashes(seed):
    result = ask("--from", "-", stdin=forged(seed))
    assert 0 <= result.status <= 3
    assert "internal error" not in result.errors
