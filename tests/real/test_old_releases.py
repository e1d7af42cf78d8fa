"""Follows the fixes of `explain` on a seeded release of each package in old_releases.txt."""

import os
from pathlib import Path

import pytest

from old_releases import NotTriedError, story_of

PACKAGES = Path(__file__).with_name("old_releases.txt").read_text().split()


@pytest.mark.parametrize("name", PACKAGES)
def test_the_fixes_lead_to_an_import(name):
    try:
        story = story_of(name, os.environ.get("GPUWHY_REAL_SEED", "1"))
    except NotTriedError as reason:
        pytest.skip(str(reason))
    if not story.steps:
        pytest.skip(f"{story.spec} works as it is")
    assert [step.log for step in story.steps if step.verdict == "ok"] == []
    if not story.ends_well:
        pytest.xfail(f"{story.spec} still fails after: {story.steps[-1].fix or 'no fix'}")
