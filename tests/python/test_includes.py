"""The direction of includes between the folders of C++ sources, as docs/architecture.md lists them."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = re.findall(r"^\| `mindspore/([\w/]+)`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
NAMES = [folder.removeprefix("core/") for folder in FOLDERS]


def test_every_source_is_in_a_listed_folder():
    listed = {path for folder in FOLDERS for path in (ROOT / "mindspore" / folder).rglob("*")}
    assert {path for path in (ROOT / "mindspore").rglob("*") if path.is_file() and path.suffix != ".txt"} <= listed


@pytest.mark.parametrize("index", range(len(FOLDERS)), ids=NAMES)
def test_a_folder_includes_only_those_above_it(index):
    allowed = set(NAMES[: index + 1]) - ({"formats"} if NAMES[index] == "runtime" else set())
    includes = [
        (path.name, name)
        for path in (ROOT / "mindspore" / FOLDERS[index]).rglob("*")
        if path.suffix in (".h", ".cc")
        for name in re.findall(r'^#include "([^/"]+)/', path.read_text(), re.MULTILINE)
    ]
    assert includes
    assert [include for include in includes if include[1] not in allowed] == []
