"""A progress bar for writing weights."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from tqdm import tqdm


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives what to tell the bytes written and their total. It shows only on a terminal, and not for a quick job."""
    is_open = all(stream and not getattr(stream, "closed", False) for stream in (sys.stdout, sys.stderr))
    with tqdm(desc=label, unit="B", unit_scale=True, delay=0.2, leave=False, disable=None if is_open else True) as bar:

        def update(written: int, total: int) -> None:
            bar.total = total
            bar.update(written - bar.n)

        yield update
