"""Says which requirement the caller's sizes break, and which sizes nearby work."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from primir._errors import Error

if TYPE_CHECKING:
    from primir._check import Loaded

MAX_SIZES_FREED_IN_TURN = 4


def advice_on_sizes(
    load: "Callable[[Mapping[str, int]], Loaded]", sizes: Mapping[str, int], *, may_need_numbers: bool
) -> tuple[str, ...]:
    """For a model that fails with `sizes`. Only a check that leaves them as symbols finds its requirements.

    A Python model may need some sizes as numbers, say to loop over one, so then each is tried as the only symbol.
    """
    attempts: list[Mapping[str, int]] = [{}]
    if may_need_numbers and 1 < len(sizes) <= MAX_SIZES_FREED_IN_TURN:
        attempts += [{name: size for name, size in sizes.items() if name != freed} for freed in sizes]
    for kept in attempts:
        try:
            checked = load(kept).checked
        except Error:
            continue
        if checked.ok and (lines := checked.advice_on_sizes(dict(sizes))):  # type: ignore[union-attr]
            return tuple(lines)
        if checked.ok and not kept:
            break
    return ()
