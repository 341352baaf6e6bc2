"""Colour for what a check finds."""

import os
import re
import sys
from typing import TextIO

_STYLES = {
    "error": "1;31",
    "failed:": "1;31",
    "refuses": "1;31",
    "differs": "1;31",
    "unproved": "1;33",
    "warning": "1;33",
    "requires": "36",
    "assumes": "36",
    "ok:": "1;32",
    "model": "1",
}
# A name cannot start a line, since its line breaks are spelt out.
_LABEL = re.compile(f"^({'|'.join(_STYLES)})(?= )", re.MULTILINE)


def _wants_colour(file: TextIO) -> bool:
    return file.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def print_findings(*parts: object, file: TextIO | None = None) -> None:
    """Prints each part on its own lines. On a terminal their labels are coloured."""
    file = file or sys.stdout
    text = "\n".join(map(str, parts))
    if _wants_colour(file):
        text = _LABEL.sub(lambda label: f"\x1b[{_STYLES[label[0]]}m{label[0]}\x1b[0m", text)
    print(text, file=file)
