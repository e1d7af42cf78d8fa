"""Seeded versions, specifiers and requirements, well and badly formed, beside `packaging`."""

import random
import subprocess

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from elf_files import BUILD

ENVIRONMENT = {
    "python_version": "3.10",
    "python_full_version": "3.10.4",
    "sys_platform": "linux",
    "platform_machine": "x86_64",
    "extra": "with-cuda",
}
CONDITIONS = [
    'python_version < "3.9"',
    "python_version>='3.9'",
    '"3.11" > python_version',
    'python_full_version == "3.10.*"',
    'python_version ~= "3.8"',
    'sys_platform != "win32"',
    "sys.platform=='darwin'",
    '"86" in platform_machine',
    'platform_machine not in "arm64 aarch64"',
    'extra == "With_CUDA"',
    'python_versio == "3"',
    "sys_platform == linux",
    'sys_platform = "linux"',
]


def version(chance):
    def maybe(*choices):
        return chance.choice(choices) if chance.random() < 0.25 else ""

    release = ".".join(chance.choices(["0", "1", "1", "2", "10", "01"], k=chance.randint(1, 3)))
    return (
        maybe("", "", "v", "1!")
        + release
        + maybe("a1", "b0", ".rc1", "-RC.2", "alpha", "c1", "pre_1", "x1")
        + maybe(".post1", "-1", "post", "_rev2", "r0")
        + maybe(".dev0", "dev", "-dev3", ".")
        + maybe("+cu118", "+cpu", "+CU_118", "+1", "+cuda12.cudnn88", "+2.a", "+")
    )


def specifiers(chance):
    def one():
        relation = chance.choice(["==", "==", "!=", "<", "<=", ">", ">=", "~=", "="])
        return (
            relation + chance.choice(["", " "]) + version(chance) + ".*" * (chance.random() < 0.15)
        )

    return chance.choice([",", " , "]).join(one() for _ in range(chance.choice([1, 1, 1, 2])))


def marker(chance, depth=2):
    if depth == 0 or chance.random() < 0.5:
        return chance.choice(CONDITIONS[: chance.choice([10, 10, 13])])
    text = f"{marker(chance, depth - 1)} {chance.choice(['and', 'or'])} {marker(chance, depth - 1)}"
    return chance.choice(["{}", "({})", "( {} )"]).format(text)


def order(chance):
    left, right = version(chance), version(chance)
    return [
        left,
        right,
    ], lambda: f"{Version(left) < Version(right)}{Version(left) == Version(right)}"


def admits(chance):
    text, candidate = specifiers(chance), version(chance)
    return [text, candidate], lambda: str(
        SpecifierSet(text).contains(Version(candidate), prereleases=True)
    )


def requirement(chance):
    text = chance.choice(["", " "]).join(
        [
            chance.choice(["jax", "Torch", "ml_dtypes", "a.B--c", "x", "jax", "-x"]),
            chance.choice(["", "", "[cuda12_pip]", "[ A , b ]", "[]", "[a,]", "[a"]),
            chance.choice(
                ["", specifiers(chance), f"({specifiers(chance)})", "@ https://example.org/a.zip "]
            ),
            chance.choice(["", f"; {marker(chance)}"]),
        ]
    )

    def expected():
        parsed = Requirement(text)
        holds = parsed.marker is None or parsed.marker.evaluate(ENVIRONMENT)
        extras = ",".join(sorted(parsed.extras))
        name = canonicalize_name(parsed.name)
        return f"{name}|{extras}|{parsed.url or ''}|{'1.2' in parsed.specifier}|{holds}"

    return [text], expected


def or_invalid(expected):
    try:
        return expected()
    except ValueError:
        return "invalid"


KINDS = [order, admits, requirement]
CASES_OF_EACH = 20000


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_packaging(kind):
    chance = random.Random(440)
    cases = [kind(chance) for _ in range(CASES_OF_EACH)]
    questions = "".join("\t".join([kind.__name__, *words]) + "\n" for words, _ in cases)
    answers = subprocess.check_output(
        [BUILD / "tests/requirements_answer"], input=questions, text=True
    ).splitlines()
    assert answers.count("invalid") < 0.8 * len(cases)
    wrong = [
        (words, ours)
        for (words, expected), ours in zip(cases, answers, strict=True)
        if ours != or_invalid(expected)
    ]
    assert wrong[:8] == []
