"""Which modules and names MindSpore 2.10 has, as `tests/python/api/record_names.py` found them.

`names.xz` has two lines of JSON. The first maps each module to whether another object of its name hides it in its
package. The second is read only for a name that primir lacks at that place: `things` describes each object, `names`
gives each module's names as numbers of things, and `exports` has each `__all__`.
"""

import functools
import json
import lzma
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Thing = list[Any]
"""One of `["constant", value]`, `["module", path]`, `["foreign", module, name]`, `["function"]` and `["value"]`, or
`[kind, bases, constants]` for a class. The kind is "cell", "class", or "type" if bases do not tell its instances."""

_DROPPED = [
    f"mindspore.parallel._transformer{x}" for x in ("", ".layers", ".moe", ".op_parallel_config", ".transformer")
]
"""Of earlier MindSpores. mindocr imports them whichever network it builds, so they hold stand-ins."""


def _line(index: int) -> Any:
    with lzma.open(os.path.join(os.path.dirname(__file__), "names.xz")) as file:
        for _ in range(index):
            file.readline()
        return json.loads(file.readline())


@functools.cache
def modules() -> dict[str, bool]:
    return dict(_line(0)) | dict.fromkeys(_DROPPED, False)


@functools.cache
def _contents() -> Any:
    return _line(1)


def names_in(module: str) -> dict[str, int] | None:
    """None for a module that could not be imported to look, as those for other devices."""
    names: dict[str, int] | None = _contents()["names"].get(module)
    return names


def exports_of(module: str) -> list[str]:
    """What a star import gives."""
    public = [name for name in names_in(module) or () if not name.startswith("_")]
    return list(_contents()["exports"].get(module, public))


def thing(number: int) -> Thing:
    return list(_contents()["things"][number])


@functools.cache
def _places() -> dict[int, list[tuple[str, str]]]:
    places = defaultdict(list)
    for module in sorted(_contents()["names"], key=len):
        for name, number in _contents()["names"][module].items():
            places[number].append((module, name))
    return places


def places_of(number: int) -> list[tuple[str, str]]:
    """Each module and name under which MindSpore has this very object."""
    return _places().get(number, [])


def subclasses_of(number: int) -> Iterator[int]:
    for other, (kind, *details) in enumerate(_contents()["things"]):
        if kind in ("cell", "class", "type") and number in details[0]:
            yield other
