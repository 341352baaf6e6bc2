"""What a check finds, as objects, as text and as JSON."""

from dataclasses import dataclass
from typing import Any, Literal

LABEL_WIDTH = 10
MAX_COLUMN_WIDTH = 40


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a name cannot start a line or steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Value:
    """An input or an output. A size is a number or a Python expression, and None stands for what is unknown."""

    name: str
    dtype: str | None
    shape: tuple[int | str, ...] | None

    @property
    def type(self) -> str:
        """Such as `float32[batch, 3]`."""
        if self.dtype is None and self.shape is None:
            return "unknown"
        return f"{self.dtype or 'unknown'}[{'...' if self.shape is None else ', '.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Requirement:
    """A condition on the input sizes, as a Python expression, and the node that demands it."""

    condition: str
    op: str
    where: str


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning. The first line of the message says what is wrong, and any others add detail."""

    severity: Literal["error", "warning"]
    message: str
    where: str

    def __str__(self) -> str:
        return self.severity.ljust(LABEL_WIDTH) + ("\n" + " " * LABEL_WIDTH).join(
            map(printable, self.message.split("\n"))
        )


@dataclass(frozen=True)
class Coverage:
    """How much is known about the values that the nodes compute."""

    nodes: int
    exact: int
    """Values whose sizes are all formulas of the input sizes."""
    inexact: int
    """Values with a known dtype and rank, and a size that the input sizes do not determine."""
    unknown: int
    """Values without a known dtype or rank, which leaves the nodes that use them unchecked."""


@dataclass(frozen=True)
class Report:
    """The result of checking a model. `str` gives what `primir check` prints."""

    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    requires: tuple[Requirement, ...]
    diagnostics: tuple[Diagnostic, ...]
    coverage: Coverage

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error")

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def summary(self) -> str:
        """The last line of the text."""
        coverage = self.coverage
        values = counted(coverage.exact + coverage.inexact + coverage.unknown, "value")
        parts = [counted(coverage.nodes, "node")]
        if self.errors:
            parts.append(counted(len(self.errors), "error"))
        if coverage.unknown:
            parts.append(f"{coverage.unknown:,} of {values} left unchecked")
        if coverage.inexact and self.ok:
            parts.append(f"{coverage.inexact:,} of {values} with a size that is no formula of the inputs")
        return f"{'ok' if self.ok else 'failed'}: {', '.join(parts if parts[1:] else [*parts, 'every shape exact'])}"

    def to_dict(self) -> dict[str, Any]:
        """What `primir check --json` prints."""

        def described(value: Value) -> dict[str, Any]:
            return {"name": value.name, "dtype": value.dtype, "shape": None if value.shape is None else [*value.shape]}

        return {
            "ok": self.ok,
            "inputs": [described(value) for value in self.inputs],
            "outputs": [described(value) for value in self.outputs],
            "requires": [{"condition": needed.condition, "where": needed.where} for needed in self.requires],
            "diagnostics": [{"severity": d.severity, "message": d.message, "where": d.where} for d in self.diagnostics],
        }

    def __str__(self) -> str:
        rows = [
            *(("input", printable(value.name), value.type) for value in self.inputs),
            *(("output", printable(value.name), value.type) for value in self.outputs),
            *(("requires", r.condition, f"{r.op} '{r.where}'" if r.op else "by the inputs") for r in self.requires),
        ]
        width = max((len(name) for _, name, _ in rows if len(name) <= MAX_COLUMN_WIDTH), default=0)
        table = [f"{label:{LABEL_WIDTH}}{name:{width}}  {printable(detail)}" for label, name, detail in rows]
        return "\n".join([*table, *map(str, self.diagnostics), self.summary])
