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


def runtime_includes():
    """Pairs of a source of the runtime and a header of the runtime that it includes, both from that folder."""
    runtime = ROOT / "mindspore/runtime"
    return [
        (path.relative_to(runtime), Path(header))
        for path in runtime.rglob("*")
        if path.suffix in (".h", ".cc")
        for header in re.findall(r'^#include "runtime/(.+)"', path.read_text(), re.MULTILINE)
    ]


def device_of(path):
    """Each folder of the runtime but fusion is a device."""
    return path.parts[0] if len(path.parts) > 1 and path.parts[0] != "fusion" else None


def test_only_one_file_of_the_runtime_names_devices():
    outsiders = {
        str(source) for source, header in runtime_includes() if device_of(header) not in (None, device_of(source))
    }
    assert outsiders == {"devices.cc"}


def test_a_device_sees_only_its_interface_and_the_descriptions_of_fused_nodes():
    seen = {str(header) for source, header in runtime_includes() if device_of(source) and not device_of(header)}
    assert seen == {"device.h", "fusion/fused.h"}


def test_the_descriptions_of_fused_nodes_know_no_kernel():
    text = (ROOT / "mindspore/runtime/fusion/fused.h").read_text()
    assert set(re.findall(r'^#include "([^/"]+)/', text, re.MULTILINE)) <= {"utils", "symbolic", "ir", "ops"}


def test_no_header_of_ours_is_included_in_angle_brackets():
    pattern = re.compile(f"^#include <({'|'.join(NAMES)})/", re.MULTILINE)
    assert [path.name for path in (ROOT / "mindspore").rglob("*.[hc]*") if pattern.search(path.read_text())] == []
