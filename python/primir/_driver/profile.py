"""Where the time of one run went, as objects, as text and as a trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from primir._base.report import MAX_COLUMN_WIDTH, counted, printable

__all__ = ["Profile", "ProfiledStep"]

SLOWEST_SHOWN = 20


@dataclass(frozen=True)
class ProfiledStep:
    """A node, or several that were fused."""

    op: str
    where: str
    start: float
    """In seconds from the start of the run."""
    seconds: float
    flops: int
    """0 where the sizes depend on data."""
    bytes: int
    """Of the operands, the weights and the results."""


@dataclass(frozen=True)
class Profile:
    """The steps of a run in their order. `str` gives the totals for each op, and the slowest steps."""

    steps: tuple[ProfiledStep, ...]

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.steps)

    def chrome_trace(self) -> dict[str, Any]:
        """JSON for Perfetto and `chrome://tracing`."""
        events = [
            {"name": step.op, "ph": "X", "pid": 0, "tid": 0, "ts": 1e6 * step.start, "dur": 1e6 * step.seconds}
            | {"args": {"where": step.where, "flops": step.flops, "bytes": step.bytes}}
            for step in self.steps
        ]
        return {"traceEvents": events, "displayTimeUnit": "ms"}

    def __str__(self) -> str:
        by_op: dict[str, list[ProfiledStep]] = {}
        for step in self.steps:
            by_op.setdefault(step.op, []).append(step)
        ops = [(op, steps, counted(len(steps), "step")) for op, steps in by_op.items()]
        steps = [(step.op, [step], step.where) for step in self.steps]
        total = f"{1e3 * self.seconds:.3f} ms in {counted(len(self.steps), 'step')}"
        return "\n".join([*self._table("op", ops), "", *self._table("step", steps)[: 1 + SLOWEST_SHOWN], "", total])

    def _table(self, heading: str, rows: Sequence[tuple[str, list[ProfiledStep], str]]) -> list[str]:
        width = min(max(len(op) for op in (heading, *(step.op for step in self.steps))), MAX_COLUMN_WIDTH)
        lines = [f"{heading:{width}}{'ms':>10}{'share':>8}{'GFLOP/s':>9}{'GB/s':>8}"]
        for op, steps, detail in sorted(rows, key=lambda row: -sum(step.seconds for step in row[1])):
            seconds = sum(step.seconds for step in steps)
            share, per_second = (seconds / self.seconds, 1e-9 / seconds) if seconds else (0, 0)
            flops, size = sum(step.flops for step in steps), sum(step.bytes for step in steps)
            rates = f"{per_second * flops:9.1f}{per_second * size:8.1f}"
            lines.append(printable(f"{op:{width}}{1e3 * seconds:10.3f}{share:8.1%}{rates}  {detail}".rstrip()))
        return lines
