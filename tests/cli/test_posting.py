"""Markdown and HTML: the verdict first, nothing private, and users' text stays text."""

import re
from html.parser import HTMLParser

import pytest

from cli.test_snapshot import FORMAT_1, LOG, UUID, ask, assert_tells_nothing, private  # noqa: F401

HOSTILE = "<img src=x onerror=alert(1)> ``` [a](b) @octocat #1 <b>"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def outside_code(markdown):
    markdown = re.sub(r"(?ms)^(`{3,})text\n.*?^\1$", "", markdown)
    return re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", markdown)


def test_markdown_has_the_verdict_first_and_the_details_folded():
    result = ask("--from", FORMAT_1, "--format", "markdown")
    shown, _, folded = result.text.partition("<details>")
    assert (result.status, shown.splitlines()[0]) == (1, "### gpuwhy says broken: 1 error")
    assert "JAX will get cuDNN 8.3.2" in shown
    assert "RTX 4090" in folded
    assert "nvidia-cudnn-cu12 8.9.2.26" in folded


def test_the_page_draws_the_way_to_the_winner_and_fetches_nothing():
    page = Tags(ask("--from", FORMAT_1, "--format", "html").text)
    way = page.text.partition("From import to file")[2]
    steps = ["train.py:2 imports torch", "wins site-packages/torch/lib/libcudnn.so.8", "loses"]
    assert re.search("(?s)" + ".*".join(steps) + " site-packages/nvidia/cudnn", way)
    assert not page.names & {"script", "link", "img"}
    assert not page.attributes & {"src", "href"}


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_nothing_private_is_told(private, form):  # noqa: F811
    text = private.run("train.py", "--format", form, "--hide", "apollo").text
    assert "/home/USER/env/bin/python" in text
    assert_tells_nothing(text)
    quoted = f"{UUID} https://me:hunter2@gpu-box-17/x token=s3cr3t /home/colleague/a.py mkowal"
    private.write("job.log", f"{quoted} {LOG}")
    text = private.run("explain", "job.log", "--format", form).text
    assert "/home/USER2/a.py" in text
    assert_tells_nothing(text)


@pytest.mark.parametrize(
    "line",
    [
        "train.py --token zq7wx --lr 3",
        "['train.py', '--hf-token', 'zq7wx']",
        "train.py --wandb_key=zq7wx",
        "Authorization: Basic zq7wx==",
        '{"authorization": "Token zq7wx"}',
        "WANDB_KEY=zq7wx",
        "AWS_ACCESS_KEY_ID=zq7wx",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.zq7wx",
        "mail zq7wx@lab.example.edu",
        r"C:\Users\zq7wx\train.py",
        r"C:\\Users\\Ada Zq7wx\\train.py",
        "/nfs/users/z/zq7wx/train.py",
        "/home/CAMPUS/zq7wx/train.py",
        "/home/staff/zq7wx/train.py",
    ],
)
def test_what_a_log_gives_away_is_hidden(toy, line):
    toy.write("job.log", f"{line} {LOG}")
    assert "zq7wx" in toy.run("explain", "job.log").text.lower()
    assert "zq7wx" not in toy.run("explain", "job.log", "--format", "markdown").text.lower()


@pytest.mark.parametrize(
    "line", ["memcpy@GLIBC_2.14", "--max-tokens 512", "cache_key=12", "numpy@1.26.4"]
)
def test_what_only_looks_like_a_secret_stays(toy, line):
    toy.write("job.log", f"{line} {LOG}")
    assert line in toy.run("explain", "job.log", "--format", "markdown").text


@pytest.mark.parametrize("home", ["/nfs/users/z/zq7wx", "/home/CAMPUS/zq7wx"])
def test_a_snapshot_hides_a_home_below_its_group(clash, home):
    clash.variables["PATH"] += f":{home}/bin"
    assert "zq7wx" not in clash.run("snapshot").text


@pytest.fixture
def hostile(clash):
    clash.write(f"{HOSTILE}.py", "import jax\nimport torch\n")
    clash.write(f"{HOSTILE}.log", f"{HOSTILE} {LOG}")
    clash.package(f"torch{HOSTILE}", "1")
    clash.variables["CUDA_HOME"] = f"\n```\n{HOSTILE}"
    clash.variables["XLA_PYTHON_CLIENT_MEM_FRACTION"] = HOSTILE
    return lambda form: [
        clash.run(*arguments, "--format", form).text
        for arguments in ([f"{HOSTILE}.py"], ["explain", f"{HOSTILE}.log"])
    ]


def test_text_stays_text_in_html(hostile):
    for page in map(Tags, hostile("html")):
        assert HOSTILE in page.text
        assert "img" not in page.names


def test_text_stays_text_in_markdown(hostile):
    for text in hostile("markdown"):
        assert HOSTILE in text
        assert not re.search(r"<img|<b>|\[a]|@|#1|`", outside_code(text))


def test_markdown_fits_an_issue(clash):
    for number in range(700):
        (clash.site / f"nvidia_{'x' * 90}{number}-1.dist-info").mkdir()
    text = clash.run("--format", "markdown").text
    assert len(text) < 65536
    assert "library-too-old" in text
    assert "left out" in text


def test_a_plan_can_be_posted():
    result = ask("plan", "torch", "--from", FORMAT_1, "--format", "markdown")
    assert result.text.startswith("### gpuwhy says ")
    assert "install: " in result.text
