"""`fix --apply` writes only into the environment, whatever the installers' own settings say."""

import zipfile

import pytest

from cli.repairs import with_installer
from trees import hashes

CUDNN = "nvidia_cudnn_cu12-8.9.7.29"


def with_real_pip(toy):
    """JAX lacks its cuDNN, and pip's own settings name a folder that has the wheel."""
    toy.jax("0.4.13", "0.4.13+cuda12.cudnn89", cudnn=None)
    toy.write(toy.site / "jax/__init__.py", "")
    assert toy.run("-m", "ensurepip", program=toy.python).status == 0
    (toy.root / "wheels").mkdir()
    with zipfile.ZipFile(toy.root / f"wheels/{CUDNN}-py3-none-any.whl", "w") as wheel:
        wheel.write(toy.cudnn("made", "8.9.7"), "nvidia/cudnn/lib/libcudnn.so.8")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: nvidia-cudnn-cu12\nVersion: 8.9.7.29\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"{CUDNN}.dist-info/{name}", text)
    return f"[global]\nno-index = 1\nno-cache-dir = 1\nfind-links = {toy.root}/wheels\n"


def test_the_real_pip_is_kept_inside_the_environment(toy):
    usual = with_real_pip(toy)
    outside = toy.root / "outside"
    for setting in (f"target = {outside}", f"[install]\nprefix = {outside}", f"root = {outside}"):
        toy.write("home/.config/pip/pip.conf", f"{usual}{setting}\n")
        before = hashes(toy.root)
        result = toy.run("fix", "--apply", "--yes")
        assert result.status == 2
        assert f"='{outside}'` in pip's settings makes it install outside" in result.errors
        assert hashes(toy.root) == before

    toy.write("home/.config/pip/pip.conf", f"{usual}user = 1\ntarget =\n")
    toy.variables |= dict.fromkeys(["PIP_TARGET", "PIP_prefix", "PIP_ROOT", "PIP_PYTHON"], outside)
    toy.variables["PIP_user"] = "1"
    before = hashes(toy.root)
    result = toy.run("fix", "--apply", "--yes")
    assert result.status == 0, result.errors
    assert (toy.site / "nvidia/cudnn/lib/libcudnn.so.8").exists()
    changed = {path for path, _ in hashes(toy.root).items() ^ before.items()}
    assert {path.partition("/")[0] for path in changed} == {"env"}


@pytest.mark.parametrize(
    ("file", "text", "variables"),
    [
        ("uv.toml", '[pip]\ntarget = "outside"', {}),
        ("pyproject.toml", '[tool.uv]\npip.prefix = "outside"', {}),
        ("home/.config/uv/uv.toml", '[pip]\nprefix = "outside"', {}),
        ("named.toml", '[pip]\ntarget = "outside"', {"UV_CONFIG_FILE": "named.toml"}),
    ],
)
def test_uv_is_not_run_where_its_settings_lead_outside(toy, file, text, variables):
    with_installer(toy)
    toy.write(file, text)
    toy.variables |= variables
    result = toy.run("fix", "--apply", "--yes")
    assert result.status == 2
    assert f"{file} makes uv install outside the environment" in result.errors
    assert not (toy.root / "calls").exists()


@pytest.mark.parametrize(
    ("text", "variables"),
    [("[pip]\nstrict = true", {}), ("[pip", {}), ('[pip]\ntarget = "x"', {"UV_NO_CONFIG": "1"})],
)
def test_uvs_other_settings_are_no_obstacle(toy, text, variables):
    with_installer(toy)
    toy.write("uv.toml", text)
    toy.variables |= variables
    assert toy.run("fix", "--apply", "--yes").status == 0


def test_a_key_that_would_overflow_the_stack_is_refused(toy):
    with_installer(toy)
    toy.write("uv.toml", "a." * 200_000 + "a = 1")
    result = toy.run("fix", "--apply", "--yes")
    assert result.status == 2
    assert "uv.toml has too many parts" in result.errors
