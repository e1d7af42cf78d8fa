"""check and require, in programs that a toy's Python really runs."""

import json
import textwrap

import pytest

from cli.toy import Toy

# The toy frameworks refuse to be imported, so a script ends before its imports.
PASSED = "print('passed', flush=True); os._exit(0)\n"


@pytest.fixture
def clash(clash):
    return clash.with_gpuwhy()


def run(toy, code, *launch):
    toy.write("train.py", "import os, gpuwhy\n" + textwrap.dedent(code))
    return toy.run(*launch or ["train.py"], program=toy.python)


def printed(toy, code):
    result = run(toy, code)
    assert (result.status, result.errors) == (0, "")
    return result.text


def test_check_gives_what_the_program_prints(clash):
    clash.write("other.py", "import jax, torch\n")
    text = printed(clash, "print(gpuwhy.check('other.py'))")
    assert text.startswith("error[library-too-old]")
    command = ["-m", "gpuwhy", "other.py"]
    assert text == clash.run(*command, program=clash.python).text
    data = printed(clash, "import json; print(json.dumps(gpuwhy.check('other.py').data))")
    assert json.loads(data) == clash.run(*command, "--json", program=clash.python).report


def test_a_report_has_typed_fields_and_a_truth_value(clash):
    code = """
        report = gpuwhy.check(imports=["jax", "torch"])
        (first,) = report.findings
        print(report.verdict, bool(report), first.code, first.severity, first.subject)
        print(report.data["processes"][0]["pid"] == os.getpid())
        print(bool(gpuwhy.check(imports="jax,torch", ignore="library-too-old")))
        print(gpuwhy.check(imports="jax", gpu="V100", driver="470.57.02").findings[0].code)
    """
    assert printed(clash, code).splitlines() == [
        "broken False library-too-old error libcudnn.so.8",
        "True",
        "True",
        "driver-too-old",
    ]


def test_a_notebook_gets_the_users_text_as_text(clash):
    clash.write("-<img>.py", "import jax, torch\n")
    page = printed(clash, "print(gpuwhy.check('-<img>.py')._repr_html_())")
    assert ">error[library-too-old]:</b> JAX will get" in page
    assert "&lt;img&gt;.py" in page
    assert "<img>" not in page


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("check('absent.py')", "gpuwhy.CheckError: cannot read absent.py"),
        ("check(python='/absent/python')", "gpuwhy.CheckError: there is no Python at /absent"),
        ("require(fail_on='note')", "ValueError: fail_on is 'note'"),
        ("require('jaxx.numpy')", "ModuleNotFoundError: No module named 'jaxx'"),
    ],
)
def test_bad_input_is_named(toy, call, error):
    assert run(toy.with_gpuwhy(), f"gpuwhy.{call}").errors.splitlines()[-1].startswith(error)


@pytest.mark.parametrize("launch", [["train.py"], ["-m", "train"]], ids=" ".join)
def test_require_judges_the_imports_that_follow_it(clash, launch):
    result = run(clash, f"gpuwhy.require()\n{PASSED}import jax\nimport torch\n", *launch)
    assert (result.status, result.text) == (1, "")
    assert "gpuwhy.GpuError: \nerror[library-too-old]: JAX will get cuDNN 8.3.2" in result.errors
    assert "train.py:5 imports torch" in result.errors


def test_require_is_silent_about_what_the_script_does_not_import(clash):
    (clash.site / "torch/lib/libcudnn.so.8").unlink()
    assert printed(clash, f"gpuwhy.require()\n{PASSED}import jax\n") == "passed\n"
    assert "GpuError" in run(clash, f"gpuwhy.require('torch')\n{PASSED}import jax\n").errors


def test_the_error_carries_its_report_between_processes(clash):
    code = """
        import pickle
        try:
            gpuwhy.require("jax", "torch")
        except RuntimeError as error:
            print(pickle.loads(pickle.dumps(error)).report.findings[0].code)
    """
    assert printed(clash, code) == "library-too-old\n"


def test_a_variable_that_was_set_since_the_start_counts(clash):
    code = """
        os.environb[b"CUDA_VISIBLE_DEVICES"] = b""
        print(gpuwhy.check(imports="jax").findings[0].code)
    """
    assert printed(clash, code) == "no-device\n"


def test_a_late_library_path_counts_only_for_a_new_process(clash):
    clash.cudnn("old", "8.3.2")
    code = """
        os.environb[b"LD_LIBRARY_PATH"] += b":old"
        print(gpuwhy.check(imports="jax").verdict)
        print(gpuwhy.check(imports="jax", python="env").verdict)
    """
    assert printed(clash, code) == "ok\nbroken\n"


@pytest.mark.parametrize("first", ["", "import torch; "], ids=["before", "after"])
def test_a_warning_raises_only_on_request(clash, first):
    clash.write(clash.site / "torch/__init__.py", "from torch import _C")
    later = f"\n{PASSED}import torch\ndef later():\n    import jax\n"
    result = run(clash, f"{first}gpuwhy.require()" + later)
    assert result.text == "passed\n"
    assert "train.py:2: GpuWarning: \nwarning[library-too-old]" in result.errors
    assert "GpuError" in run(clash, "gpuwhy.require(fail_on='warning')" + later).errors


@pytest.mark.parametrize("has_program", [True, False])
def test_what_cannot_be_told_raises_only_on_request(toy, has_program):
    toy.with_gpuwhy()
    if not has_program:
        (toy.prefix / "bin/gpuwhy").unlink()
    result = run(toy, f"gpuwhy.require()\n{PASSED}")
    assert result.text == "passed\n"
    assert "GpuWarning" in result.errors
    result = run(toy, f"gpuwhy.require(allow_unknown=False)\n{PASSED}")
    assert ("gpuwhy.GpuError" if has_program else "gpuwhy.CheckError") in result.errors


def test_a_spawned_worker_does_not_check_again(clash):
    (clash.site / "torch/lib/libcudnn.so.8").unlink()
    code = """
        import multiprocessing
        gpuwhy.require()
        if __name__ == "__main__":
            worker = multiprocessing.get_context("spawn").Process(target=print, args=["worked"])
            worker.start()
            worker.join()
            raise SystemExit
        if __name__ == "__main__":
            import jax
    """
    assert printed(clash, code) == "worked\n"


def test_another_python_can_be_examined(clash):
    other = Toy(clash.root / "other", clash.namespaces).with_gpuwhy()
    code = f"print(gpuwhy.check(python={str(clash.prefix)!r}, imports='jax,torch').verdict)"
    assert printed(other, code) == "broken\n"
