"""Says which requirement the caller's sizes break, and which sizes nearby work."""

from collections.abc import Callable, Mapping

from primir._base.checked import Checked
from primir._base.errors import Error
from primir._checking.files import valid_sizes

MAX_SIZES_FREED_IN_TURN = 4


def advice_on_sizes(
    checked: Checked,
    load: Callable[[Mapping[str, int]], Checked],
    dims: Mapping[str, int] | None,
    *,
    may_need_numbers: bool = False,
) -> tuple[str, ...]:
    """For a model that fails with `dims`. Only a check that leaves them as symbols finds its requirements.

    A Python model may need some sizes as numbers, say to loop over one, so then each is tried as the only symbol.
    """
    if checked.ok or not dims:
        return ()
    sizes = valid_sizes(dims)
    attempts: list[Mapping[str, int]] = [{}]
    if may_need_numbers and 1 < len(sizes) <= MAX_SIZES_FREED_IN_TURN:
        attempts += [{name: size for name, size in sizes.items() if name != freed} for freed in sizes]
    for kept in attempts:
        try:
            general = load(kept)
        except Error:
            continue
        if general.ok and (lines := general.advice_on_sizes(sizes)):  # type: ignore[attr-defined]
            return tuple(lines)
        if general.ok and not kept:
            break
    return ()
