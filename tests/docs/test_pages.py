"""What the manual's prose names must exist: pages, headings, files and flags."""

import re

import pytest

from docs.manual import (
    PAGES,
    ROOT,
    assert_known_flags,
    commands,
    flags_of,
    invocations,
    prose_of,
)

FOR_THE_READER_TO_MAKE = (
    "src/rules/launch_blocking.cpp",
    "tests/recordings/gpu/",
)
for_every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def links_of(page):
    return [each for each in re.findall(r"\]\(([^)]*)\)", prose_of(page)) if "://" not in each]


def spans_of(page):
    return re.findall(r"`([^`]+)`", prose_of(page))


@for_every_page
def test_links_lead_somewhere(page):
    for link in links_of(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@for_every_page
def test_the_files_that_it_names_exist(page):
    for span in spans_of(page):
        for path in re.findall(r"(?<![\w/.])(?:src|scripts|tests|data|share|docs)/[\w./-]*", span):
            assert path in FOR_THE_READER_TO_MAKE or (ROOT / path).exists(), span


@for_every_page
def test_its_commands_have_the_flags_that_it_gives_them(page):
    for span in spans_of(page):
        for words in invocations(f"gpuwhy {span}" if span.split()[0] in commands() else span):
            assert_known_flags(words)


def test_the_readme_lists_every_page():
    listed = {ROOT / link for link in links_of(ROOT / "README.md")}
    assert set(PAGES) - listed == {ROOT / "README.md"}


def test_every_command_and_flag_is_in_the_manual():
    spans = " ".join(span for page in PAGES for span in spans_of(page))
    flags = {flag for command in commands() for flag in flags_of(command)}
    # The long forms of those that the manual gives in short.
    flags -= {"--output", "--requirement", "--constraint", "--index-url", "--find-links", "-y"}
    assert flags - set(re.findall(r"-[\w-]+", spans)) == set()
    table = prose_of(ROOT / "docs/commands.md").replace("[check]", "check")
    assert [command for command in commands() if f"`gpuwhy {command}" not in table] == []
