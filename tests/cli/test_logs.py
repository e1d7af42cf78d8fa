"""`explain` on logs. tests/recordings also gives it what the real frameworks printed."""

import gzip
import itertools
import json
import random
import re
import subprocess
from pathlib import Path

import pytest

from cli.log_forms import FILLER, FORMS, ranks_interleaved
from cli.logs import FIVE, MISSING, NOISE, OLD_CUDNN, OTHERS, dnn_failed, no_handle
from cli.toy import Result
from elf_files import BUILD

PATTERNS = Path(__file__).parent.parent.parent / "data/patterns"
STATUS = {"error": 1, "warning": 0, "note": 0}


def explain(log, *arguments):
    """With no variables and no Python on PATH: this machine plays no part."""
    process = subprocess.run(
        [BUILD / "gpuwhy", "explain", *arguments],
        input=log if isinstance(log, bytes) else log.encode(),
        capture_output=True,
        env={},
        timeout=60,
        check=False,
    )
    return Result(process.returncode, process.stdout.decode(), process.stderr.decode())


def faults(result):
    findings = result.report["findings"]
    return [f"{each['severity']} {each['code']}" for each in findings if "instead_of" not in each]


@pytest.mark.parametrize("name", FIVE)
def test_the_five_failures(name):
    log, findings, words = FIVE[name]
    assert faults(explain(log, "--json")) == findings
    assert words in explain(log).text


@pytest.mark.parametrize("name", OTHERS)
def test_reasoning(name):
    log, findings = OTHERS[name]
    result = explain(log, "--json")
    assert (faults(result), result.status) == (findings, STATUS[findings[0].split()[0]])


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_log_changes_nothing(form):
    others = ("another's memory", "nccl older than torch", "tensorflow only imported")
    for log, findings, *_ in [FIVE["A"], FIVE["E"], *map(OTHERS.get, others)]:
        assert faults(explain(FORMS[form](log), "--json")) == findings


def test_deciding_lines_are_quoted_with_their_numbers():
    log = FILLER + no_handle(33682882560) + FILLER
    first = FILLER.count("\n") + 1
    finding = explain(log, "--json", "-").first
    assert finding["location"] == {"file": "-", "line": first}
    assert [(each["line"], each["text"]) for each in finding["evidence"]] == [
        (first, "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"),
        (first + 1, "Memory usage: 33682882560 bytes free, 34089730048 bytes total."),
    ]


def test_several_causes_are_ranked_with_the_command_that_decides():
    report = explain(FIVE["C"][0], "--json").report
    assert [(each["code"], each["confidence"]) for each in report["findings"]] == [
        ("library-missing", "likely"),
        ("library-wrong-major", "possible"),
        ("library-unloadable", "possible"),
    ]
    assert report["unknowns"][0]["why"].endswith("gpuwhy --imports jax")


def test_a_log_alone_says_how_to_get_the_exact_commands(clash):
    log = clash.write("job.out", OLD_CUDNN)
    assert "add --python" in clash.run("explain", log).text
    joined = clash.run("explain", log, "--python", clash.python).text
    assert "add --python" not in joined
    assert "cuDNN 8.3.2" in re.search(r"(?m)^  JAX .*", joined)[0]
    assert "add --python" not in explain(NOISE).text


def test_one_fault_on_512_ranks_is_one_finding():
    result = explain(ranks_interleaved(FIVE["A"][0], 512), "--json")
    assert result.findings == ["error library-too-old"]
    assert len(result.first["evidence"]) <= 4


@pytest.mark.parametrize("line_end", ["\n", " "])
@pytest.mark.parametrize("before", [3, 4, 5, 6, 7])
def test_a_cause_is_found_anywhere_among_thousands_of_its_harmless_twins(before, line_end):
    megabyte = NOISE * ((1 << 20) // len(NOISE))
    log = (
        megabyte * before
        + FILLER[:2000]
        + MISSING.format("libcublas.so.12")
        + megabyte * (9 - before)
    )
    result = explain(log.replace("\n", line_end), "--json")
    assert (result.first["code"], result.first["subject"]) == ("library-missing", "libcublas.so.12")
    assert result.first["location"]["line"] == (
        log.partition("libcublas")[0].count("\n") + 1 if line_end == "\n" else 1
    )


@pytest.mark.parametrize(
    "log",
    [
        "epoch 1\nTerminated\n",
        NOISE + "Segmentation fault (core dumped)\n",
        "test_a[No CUDA GPUs are available] PASSED\n",
        NOISE + "RuntimeError: the GPU is in a mood\n",
        "\n",
    ],
)
def test_with_no_known_pattern_the_verdict_is_unknown(log):
    result = explain(log, "--json", "-")
    assert (result.status, result.report["verdict"]) == (3, "unknown")


def test_control_characters_never_reach_the_terminal():
    log = "\x1b]0;title\x07ValueError: \x1b[2Ja\x08\x07\x9b\u202eb\x1bc\n"
    assert "ValueError" in explain(log).text
    for text in (explain(log).text, explain(log, "--json").text):
        assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f\u202e]", text)


def test_a_notebook_is_quoted_by_cell():
    assert "cell 2   Loaded runtime CuDNN library" in explain(FORMS["notebook"](OLD_CUDNN)).text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\3\4 and so on", "zip archive"),
        (b"\x7fELF\2\1\1\0\0", "a program or a library"),
        (b"\x1f\x8b\x08 is not gzip", "gzip data is damaged"),
        (FORMS["notebook"](OLD_CUDNN)[:-40], "starts like a notebook"),
    ],
)
def test_what_is_no_log_is_refused(content, cause):
    result = explain(content, "-")
    assert (result.status, result.text) == (2, "")
    assert cause in result.errors


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    assert "job.out: No such file" in explain("", "job.out").errors
    assert "Is a directory" in explain("", tmp_path).errors


def test_gzip_that_is_cut_short_is_read_as_far_as_it_goes():
    report = explain(gzip.compress((OLD_CUDNN + FILLER).encode())[:-9000], "--json").report
    assert report["findings"][0]["code"] == "library-too-old"
    assert "cut short" in report["unknowns"][0]["why"]


def test_ignore_and_fail_on():
    assert explain(FIVE["C"][0], "--ignore", "library-missing").status == 0
    assert explain(OTHERS["optional extension, then a bug"][0], "--fail-on", "warning").status == 1


def test_with_python_the_guilty_file_is_named_and_the_warning_becomes_an_error(clash):
    assert clash.check().findings == ["warning library-too-old"]
    log = clash.write("job.out", FIVE["B"][0])
    result = clash.run("explain", log, "--python", clash.python, "--json")
    assert result.findings == ["error library-too-old"]
    paths = [each.get("path") for each in result.first["evidence"]]
    assert paths[0] == str(log)
    assert str(clash.site / "torch/lib/libcudnn.so.8") in paths


def test_with_python_the_environment_decides_between_causes(toy):
    toy.jax(cudnn=None)
    toy.cudnn_wheel("9.2.0.82")
    log = toy.write("job.out", dnn_failed("3.9"))
    result = toy.run("explain", log, "--python", toy.python, "--json")
    assert (result.findings, result.report["unknowns"]) == (["error library-wrong-major"], [])


def test_with_python_a_fault_that_the_environment_lacks_is_not_pinned_on_it(toy):
    toy.jax()
    result = toy.run("explain", toy.write("job.out", OLD_CUDNN), "--python", toy.python, "--json")
    assert result.findings == ["error library-too-old"]
    assert "does not show that fault" in result.report["unknowns"][0]["why"]


# The likeliest code of the patterns that list no causes: by the driver's status, or by meaning.
CODE_OF_STATUS = {
    "34": "driver-stub",
    "35": "driver-too-old",
    "100": "no-device",
    "303": "driver-missing",
    "304": "device-unavailable",
    "802": "fabric-manager-down",
    "803": "driver-mismatch",
    "804": "driver-mismatch",
    "999": "device-unavailable",
}
CODE_OF_MEANING = {
    "cpu-build": "cpu-only-build",
    "no-ptxas": "ptxas-missing",
    "no-symbol": "library-mixed",
    "no-version": "system-runtime-too-old",
    "noise": "harmless-message",
    "not-found": "library-missing",
    "old-ptxas": "ptxas-too-old",
    "out-of-memory": "program-error",
    "status-number": "no-device",
    "too-old": "library-too-old",
    "unusable": "library-unloadable",
}
# These say what was running, and report no fault.
WITHOUT_A_CODE = ("fact", "aside", "crash", "gpu-works", "building", "wrapper")
FILLINGS = {
    "library": "libx.so.1",
    "file": "/a/b.so",
    "...": " x ",
    "start": "",
    "brace": "{",
    "family": "cuDNN",
    "status": "100",
    "found": "8.3",
    "needed": "8.8",
    "dll": "x.dll",
    "dist": "painter",
    "failed_build": "painter",
    "spec": "painter==1.0",
    "pin": "brush>=2",
}
FILLINGS_OF_MEANING = {
    "no-symbol": {"library": "libcublasLt.so.12", "symbol": "cublasLtCreate"},
    "no-version": {"library": "libstdc++.so.6", "symbol": "GLIBCXX_3.4.30"},
}


def filled(phrase, fillings):
    def fill(hole):
        choices = re.sub(r"^[a-z_]+=", "", hole[1])
        return (
            max(choices.split("|"))
            if choices != hole[1] or "|" in choices
            else fillings.get(choices, "7")
        )

    return re.sub(r"\{([^}]*)\}", fill, phrase)


def field(pattern, name):
    """Python 3.10 cannot read TOML. These fields are JSON too, but for a last comma."""
    found = re.search(rf'(?ms)^{name} = (\[.*?\]|".*?")$', pattern)
    return json.loads(re.sub(r",\s*\]$", "]", found[1])) if found else None


def code_of(pattern):
    if causes := field(pattern, "causes"):
        return causes[0]
    if field(pattern, "means") == "status":
        return CODE_OF_STATUS[field(pattern, "status")]
    if field(pattern, "library") == "libcuda.so.1":
        return "driver-missing"
    return CODE_OF_MEANING[field(pattern, "means")]


def examples():
    """Each phrase with its placeholders filled in, and the code that it must give."""
    for path in sorted(PATTERNS.glob("*.toml")):
        for pattern in path.read_text().split("[[pattern]]")[1:]:
            means, phrases = field(pattern, "means"), field(pattern, "says")
            if not phrases or means in WITHOUT_A_CODE:
                continue
            code, fillings = code_of(pattern), FILLINGS | FILLINGS_OF_MEANING.get(means, {})
            # A pool is to blame only where the log shows a framework that takes one.
            start = "XlaRuntimeError: " if code == "memory-preallocation" else ""
            if 'needs = "known_on_index"' in pattern:
                start = "Downloading painter-1.0.tar.gz (9 kB)\n"
            for phrase in phrases:
                yield start + filled(phrase, fillings), code


def test_every_phrase_gives_its_code_and_leaves_no_hole_in_the_report():
    expected = dict(examples())
    given = {}
    assert len(expected) > 400
    for example in expected:
        result = explain(example + "\n", "--json")
        given[example] = result.first["code"] if result.report["findings"] else None
        assert result.status in (0, 1), example
        assert not re.search(r"\{[a-z_]+\}", result.text), example
    assert given == expected


def test_a_version_too_large_for_a_number_is_left_out():
    log = "The NVIDIA driver on your system is too old (found version 9999999999)\n"
    assert explain(log, "--json").first["code"] == "driver-too-old"


def test_scrambled_logs_never_crash_it():
    chance = random.Random(4)
    pieces = list(itertools.chain(*(log.split() for log, *_ in [*FIVE.values(), *OTHERS.values()])))
    phrases = [example for example, _ in examples()]
    for _ in range(60):
        log = " ".join(chance.choices(pieces, k=30) + chance.choices(phrases, k=12))
        log = re.sub(r"\d+", lambda _: chance.choice(["0", "8", "35", "9" * 30]), log)
        assert explain(log, "--json").status in (0, 1, 3), log


@pytest.mark.parametrize(
    ("capability", "cuda"),
    [("3.5", "CUDA 11"), ("6.1", "CUDA 12.6 or earlier"), ("12.0", "CUDA 12.8 or later")],
)
def test_the_cuda_to_look_for_is_one_that_knows_the_gpu(capability, cuda):
    """CUDA 12 dropped Kepler, and CUDA 13 Pascal."""
    log = (
        f"UserWarning: Found GPU0 NVIDIA which is of cuda capability {capability}.\n"
        "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
    )
    assert explain(log, "--json").first["fixes"][0]["summary"].endswith(f" for {cuda}")
