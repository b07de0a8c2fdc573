"""The examples of the CommonMark and GFM specs. Their licence keeps them outside the project."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "markdown"


@pytest.mark.skipif(not FOLDER.is_dir(), reason="the spec examples are not beside the project")
@pytest.mark.parametrize("spec", ["commonmark.json", "gfm.json"])
def test_every_example_is_valid_and_complete(platform, spec):
    for example in json.loads((FOLDER / spec).read_text(encoding="utf-8")):
        try:
            platform.assert_loses_nothing(example["markdown"])
            assert platform.shown(example["markdown"], whole=False)
        except AssertionError as error:
            error.add_note(repr(example["markdown"]))
            raise
