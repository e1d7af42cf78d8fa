"""Replays what scripts/try_on_gpu.py records: each file in gpu/, and one made here on a toy."""

import gzip
import json
import sys
from pathlib import Path

from cli.test_probe import put_cudnn
from cli.test_trace import LOAD_TORCH
from elf_files import BUILD
from test_recordings import replay

HERE = Path(__file__).resolve().parent
# Enough for the script's program, which so works exactly where the driver starts.
TOY_TENSORS = """
import types
class Tensor(int):
    __matmul__ = lambda self, other: Tensor(16)
    max = item = lambda self: self
def ones(*shape, device):
    ctypes.CDLL("libnvidia-ml.so.1")
    driver = ctypes.CDLL("libcuda.so.1")
    if __import__("os").environ.get("CUDA_VISIBLE_DEVICES") == "" or driver.cuInit(0):
        raise RuntimeError("No CUDA GPUs are available")
    return Tensor()
nn = types.SimpleNamespace(functional=types.SimpleNamespace(conv2d=lambda *_: Tensor(1024)))
"""


def assert_replays(scene, folder):
    """`check`, on the recorded World, must say what the real program did."""
    report = json.loads(replay(scene["world"], folder, "--json").stdout)
    assert report["verdict"] in (("ok", "warning") if scene["works"] else ("broken",)), scene[
        "name"
    ]
    if scene["works"]:
        assert {each["path"] for each in report["loads"]} <= set(scene["mapped"]), scene["name"]


def scenes_in(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def try_on_gpu(toy, *arguments):
    """From a copy, since the script must need nothing else of the checkout."""
    script = toy.write("try.py", (HERE.parent.parent / "scripts/try_on_gpu.py").read_text())
    options = ("--gpuwhy", BUILD / "gpuwhy", "--python", "python3", *arguments)
    return toy.run(script, *options, program=sys.executable)


def test_without_a_framework_the_driver_itself_is_tried(toy):
    toy.write("env/bin/nvidia-smi", "#!/bin/sh\necho 'Serial Number : 1650'; echo $1", 0o755)
    result = try_on_gpu(toy, "healthy", "beyond", "repeated")
    assert result.status == 0, result.text + result.errors
    made = scenes_in(toy.root / "gpu-recording.json.gz")
    assert [each["raw"][1][:3] for each in made] == [
        ["cuInit", [0], each] for each in (0, 100, 101)
    ]
    assert made[0]["machine"]["nvidia-smi"] == "Serial Number : HIDDEN\n-q\n"
    assert made[0]["seconds"]["check"] > 0


def test_a_scene_that_hangs_costs_only_its_own_time(toy):
    toy.torch()
    hangs = "import os, time\ntime.sleep(0 if 'CUDA_VISIBLE_DEVICES' in os.environ else 60)\n"
    toy.write(toy.site / "torch/__init__.py", hangs + LOAD_TORCH + TOY_TENSORS)
    assert try_on_gpu(toy, "--limit", "4", "healthy", "hidden").status == 1
    healthy, hidden = scenes_in(toy.root / "gpu-recording.json.gz")
    assert (bool(healthy["faults"]), healthy["check"]["verdict"]) == (True, "ok")
    assert "probe" in hidden


def test_the_scripts_recordings_replay(toy, tmp_path):
    toy.torch()
    put_cudnn(toy, toy.site / "torch/lib/libcudnn.so.8", "8.3.2")
    toy.write(toy.site / "torch/__init__.py", LOAD_TORCH + TOY_TENSORS)
    result = try_on_gpu(toy, "hidden", "healthy")
    assert result.status == 0, result.text + result.errors
    made = scenes_in(toy.root / "gpu-recording.json.gz")
    assert [each["works"] for each in made] == [True, False]
    assert str(toy.prefix) not in json.dumps(made)
    for scene in made + [each for path in HERE.glob("gpu/*.json.gz") for each in scenes_in(path)]:
        if "works" in scene and "world" in scene:
            assert_replays(scene, tmp_path)
