"""Large numbers as people write them."""

import re
from fractions import Fraction

_PREFIXES = " kMGTPE"


def scaled(number: int, unit: str = "") -> str:
    """Three digits and a decimal prefix, such as `8.21 GFLOP`."""
    power = min((len(str(number + number // 2000)) - 1) // 3, len(_PREFIXES) - 1)
    return f"{number / 1000**power:.3g} {_PREFIXES[power].strip()}{unit}".rstrip()


def bytes_text(count: int) -> str:
    return scaled(count, "B")


def parse_bytes(text: str) -> int | None:
    """`8GB` is a multiple of powers of 1000, and `8GiB` of powers of 1024."""
    match = re.fullmatch(r"(\d{1,20}(?:\.\d{1,20})?) *(?:([kmgtp])(i?))?b?", text.strip().lower())
    if match is None:
        return None
    number, prefix, binary = match.groups(" ")
    return int(Fraction(number) * (1024 if binary == "i" else 1000) ** _PREFIXES.lower().index(prefix))
