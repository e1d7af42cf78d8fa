"""`explain` fits its fix to the launcher, the system and the releases that a log shows."""

import re
from collections import Counter

import pytest

from cli.log_cures import CURES, HARMLESS, OPEN
from cli.log_followed import FOLLOWED, NO_DISPLAY, RAN_THROUGH, UNSETTLED
from cli.log_misleading import MISLEADING, ONLY_TRIED, UNREAD
from cli.log_near_misses import OF_NEAR_MISSES, UNSUPPORTED, WENT_ON
from cli.log_old_releases import OF_OLD_RELEASES, raised_in
from cli.log_settings import FITTED, UNDECIDED
from cli.log_stages import OWN_BUG
from cli.log_whole_runs import CONFLICT, GOT_PAST, OF_WHOLE_RUNS
from cli.test_logs import PATTERNS, explain

FIRST_FIXES = (
    CURES | FITTED | OF_OLD_RELEASES | OF_WHOLE_RUNS | OF_NEAR_MISSES | MISLEADING | FOLLOWED
)
NO_ANSWERS = OPEN | UNDECIDED | UNSUPPORTED | UNREAD | UNSETTLED
NO_FAILURES = HARMLESS | GOT_PAST | WENT_ON | ONLY_TRIED | RAN_THROUGH


@pytest.mark.parametrize("name", FIRST_FIXES)
def test_the_first_fix_fits_the_log(name):
    log, code, words = FIRST_FIXES[name]
    first = explain(log, "--json").first
    assert first["code"] == code
    assert words in first["fixes"][0]["summary"]


@pytest.mark.parametrize("name", NO_FAILURES)
def test_what_a_program_got_past_is_no_error(name):
    assert explain(NO_FAILURES[name], "--json").status == 0


@pytest.mark.parametrize("name", NO_ANSWERS)
def test_no_guess_is_made_without_evidence(name):
    assert explain(NO_ANSWERS[name], "--json").report["verdict"] == "unknown"


def test_an_import_that_dies_makes_its_warning_an_error():
    log = MISLEADING["an import that dies after its warning"][0]
    assert explain(log, "--json").findings == ["error package-skew"]


def test_the_rank_that_crashed_is_quoted_and_not_the_one_that_lost_it():
    assert "exitcode: -11" in explain(UNSETTLED["a rank that crashed"]).text


def test_root_is_asked_for_only_where_the_first_step_needs_it():
    assert "takes root" not in explain(NO_DISPLAY).text
    assert "takes root" in explain("ImportError: Cannot initialize a EGL device display\n").text


def test_a_path_of_xla_alone_does_not_name_jax():
    log = "Failed call to cuInit: UNKNOWN ERROR (303)\nexternal/xla/xla/cuda_status.cc:50\n"
    assert "JAX" not in explain(log, "--json").first["message"]


def test_no_captured_text_is_taken_for_a_condition():
    data = "".join(path.read_text() for path in PATTERNS.parent.rglob("*.toml"))
    assert (
        set(re.findall(r"\{(\w+)=", data)) & set(re.findall(r'(?m)^  "\{(\w+)\}[a-z`]', data))
        == set()
    )


def test_a_conflict_is_not_also_a_missing_wheel():
    assert explain(CONFLICT, "--json").findings == ["error package-skew"]


def test_a_crash_is_reported_beside_a_gpu_that_was_not_found():
    findings = explain("GPU available: False, used: False\n" + OWN_BUG, "--json").findings
    assert (findings[0], findings[-1]) == ("error cpu-only-build", "note program-error")


def test_no_fix_removes_a_sound_library():
    log = "ImportError: /usr/lib/libgomp.so.1: cannot allocate memory in static TLS block\n"
    assert ["LD_PRELOAD" in fix["summary"] for fix in explain(log, "--json").first["fixes"]] == [
        True
    ]


@pytest.mark.parametrize("module", ["llmcompressor", "painter"])
def test_no_command_upgrades_a_package_that_pins_torch_or_is_unknown(module):
    log = raised_in(module, "AttributeError: module 'skimage' has no attribute 'brush'")
    assert f"--upgrade {module}" not in explain(log, "--json").first["fixes"][0]["summary"]


def test_a_conflict_that_an_install_left_is_not_undone():
    log = (
        "ERROR: pip's dependency resolver does not currently take into account all the packages\n"
        "easel 2.0 requires brush==2.0, but you have brush 1.9 which is incompatible.\n"
    )
    assert "brush==2.0" not in explain(log, "--json").first["fixes"][0]["summary"]


def test_each_setting_is_a_condition_and_each_condition_a_setting():
    data = "".join(path.read_text() for path in PATTERNS.parent.rglob("*.toml"))
    patterns = [each for each in data.split("[[pattern]]") if 'means = "setting"' in each]
    settings = set(re.findall(r"\(\?P<(\w+)>", "".join(patterns)))
    # The code asks for these.
    settings -= {"launcher", "nodes", "own_source", "editable"}
    ranking = " ".join(re.findall(r'likelier_on = "(.*)"', data)).split()
    assert {*re.findall(r'[{"]on_([a-z]\w+)[}"]', data), *ranking} == settings


def test_each_shared_fix_is_named_and_no_conditional_one_stands_twice():
    data = "".join(path.read_text() for path in PATTERNS.parent.rglob("*.toml"))
    shared = (PATTERNS.parent / "remedies.toml").read_text().partition('"@NAME"')[2]
    assert set(re.findall(r'"@([a-z-]+)"', data)) == set(re.findall(r"(?m)^([a-z-]+) =", shared))
    conditional = re.findall(r"(?m)^  .(\{on_\w+\}.{30,}).,$", data)
    assert [fix for fix, count in Counter(conditional).items() if count > 1] == []
