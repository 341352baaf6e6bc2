"""What a check finds, as objects, as text and as JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from primir._base.numbered import folded

LABEL_WIDTH = 10
MAX_COLUMN_WIDTH = 40
MAX_ITEMS_SHOWN = 8
MAX_ASSUMPTIONS_SHOWN = 3


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a name cannot start a line or steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def encodable(text: str) -> str:
    """A command line can hold bytes that are no text. They name nothing, and the checker then says so."""
    return text.encode(errors="backslashreplace").decode()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Value:
    """An input or an output. A size is a number or a Python expression, and None stands for what is unknown."""

    name: str
    dtype: str | None
    shape: tuple[int | str | None, ...] | None
    """Only the element of a sequence has sizes that are None: those in which its tensors may differ."""
    container: "Container | None" = None
    """Set for a sequence, an optional or a map, which has no dtype or shape itself."""

    @property
    def type(self) -> str:
        """Such as `float32[batch, 3]`."""
        if self.container:
            return self.container.type
        if self.dtype is None and self.shape is None:
            return "unknown"
        sizes = ["..."] if self.shape is None else ["?" if size is None else str(size) for size in self.shape]
        return f"{self.dtype or 'unknown'}[{', '.join(sizes)}]"


@dataclass(frozen=True)
class Container:
    """A value that holds others."""

    kind: Literal["sequence", "optional", "map"]
    element: Value
    """What holds for each value inside."""
    length: int | str | None = None
    """The length of a sequence."""
    items: tuple[Value, ...] | None = None
    """The tensors of a sequence, if they are known one by one."""
    present: bool | None = None
    """Whether an optional holds its element, unless that depends on data."""
    key: str | None = None
    """The dtype of a map's keys."""

    @property
    def type(self) -> str:
        if self.kind == "map":
            return f"map({self.key or 'unknown'} to {self.element.dtype or 'unknown'})"
        if self.kind == "optional":
            return f"{'empty ' if self.present is False else ''}optional({self.element.type})"
        if self.items and len(self.items) <= MAX_ITEMS_SHOWN:
            return f"sequence({', '.join(item.type for item in self.items)})"
        return f"sequence({self.length} of {self.element.type})"


def value_of(name: str, dtype: str | None, shape: Any, fields: dict[str, Any] | None = None) -> Value:
    """The value that a row of the extension module describes."""
    if fields is None:
        return Value(name, dtype, shape)
    items = tuple(value_of(*row) for row in fields["items"]) if "items" in fields else None
    return Value(name, dtype, shape, Container(**fields | {"element": value_of(*fields["element"]), "items": items}))


def described(value: Value) -> dict[str, Any]:
    """The type of a value in JSON."""
    entry: dict[str, Any] = {"dtype": value.dtype, "shape": None if value.shape is None else [*value.shape]}
    if held := value.container:
        items = None if held.items is None else [*map(described, held.items)]
        own: dict[str, dict[str, Any]] = {
            "sequence": {"length": held.length, "items": items},
            "optional": {"present": held.present},
            "map": {"key": held.key},
        }
        entry["container"] = {"kind": held.kind, "element": described(held.element), **own[held.kind]}
    return entry


@dataclass(frozen=True)
class Requirement:
    """A condition on the input sizes, as a Python expression, and the node that demands it."""

    condition: str
    op: str
    where: str


@dataclass(frozen=True)
class SizeLimits:
    """A size of the inputs, and limits that the requirements put on it. Sizes within them may still break others."""

    name: str
    """As it is spelt in a shape, and for `dims`."""
    identifier: str
    """As it is spelt in a formula, which differs only if the name is no identifier."""
    min: int
    max: int | None
    multiple_of: int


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
    assumes: tuple[Requirement, ...] = ()
    """What the formulas rest on: that sizes neither round nor wrap around in the dtypes that they pass through."""
    symbols: tuple[SizeLimits, ...] = ()
    """Empty for a faulty model."""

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
        return {
            "ok": self.ok,
            "inputs": [{"name": value.name, **described(value)} for value in self.inputs],
            "outputs": [{"name": value.name, **described(value)} for value in self.outputs],
            "symbols": {s.name: {"min": s.min, "max": s.max, "multiple_of": s.multiple_of} for s in self.symbols},
            "requires": [{"condition": needed.condition, "where": needed.where} for needed in self.requires],
            "assumes": [{"condition": assumed.condition, "where": assumed.where} for assumed in self.assumes],
            "diagnostics": [{"severity": d.severity, "message": d.message, "where": d.where} for d in self.diagnostics],
        }

    def _repr_html_(self) -> str:
        import html

        draw: Callable[[Report], str] | None = vars(self).get("_draw")
        return draw(self) if draw else f"<pre>{html.escape(str(self))}</pre>"

    def __str__(self) -> str:
        rows = [
            *(("input", *row) for row in folded([(printable(value.name), value.type) for value in self.inputs])),
            *(("output", *row) for row in folded([(printable(value.name), value.type) for value in self.outputs])),
            *(("requires", r.condition, f"{r.op} '{r.where}'" if r.op else "by the inputs") for r in self.requires),
        ]
        width = max((len(name) for _, name, _ in rows if len(name) <= MAX_COLUMN_WIDTH), default=0)
        table = [f"{label:{LABEL_WIDTH}}{name:{width}}  {printable(detail)}" for label, name, detail in rows]
        if self.assumes:
            shown = [assumed.condition for assumed in self.assumes if len(assumed.condition) <= MAX_COLUMN_WIDTH]
            shown = shown[:MAX_ASSUMPTIONS_SHOWN]
            hidden = len(self.assumes) - len(shown)
            rest = [f"{hidden} more" if shown else counted(hidden, "limit") + " on large sizes"] if hidden else []
            table.append(f"{'assumes':{LABEL_WIDTH}}{', '.join(shown + rest)}")
        return "\n".join([*table, *map(str, self.diagnostics), self.summary])
