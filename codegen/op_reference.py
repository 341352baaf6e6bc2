"""The op reference, in Markdown."""

import itertools

from codegen.declarations import Attr, Op, Port
from codegen.dtypes import GROUPS


def ports_text(ports: tuple[Port, ...]) -> str:
    return ", ".join(f"{port.name}{port.arity}: {port.spelling}" for port in ports)


def attr_text(attr: Attr) -> str:
    default = f" = {attr.default}" if attr.default else ""
    return f"`{attr.name}{'?' * attr.optional}: {'|'.join(attr.choices) or attr.type_name}{default}`"


def op_section(op: Op) -> str:
    facts = {
        "Signature": f"`({ports_text(op.operands)}) -> ({ports_text(op.results)})`",
        "Types": ", ".join(f"`{name}` is `{dtypes}`" for name, dtypes in op.types.items()),
        "Attributes": ", ".join(map(attr_text, op.attrs)),
        "Kind": op.kind != "other" and op.kind,
        "FLOPs": f"{op.flops} for each element of the result" if isinstance(op.flops, int) else f"`{op.flops}`",
        "Synonyms": ", ".join(op.synonyms),
        "No gradient": op.no_gradient,
        "Header": op.has_class and f"`{op.header}`",
    }
    return f"### {op.name}\n\n{op.doc}\n\n" + "".join(f"- {key}: {text}\n" for key, text in facts.items() if text)


def reference(ops: list[Op]) -> str:
    sections = [
        "# Op reference\n\n`?` marks what is optional, and `*` any number. These names stand for sets of dtypes:\n",
        "".join(f"- `{name}`: {members}\n" for name, members in GROUPS.items()),
    ]
    for family, members in itertools.groupby(ops, key=lambda op: op.family):
        sections += [f"## {family}\n", *map(op_section, sorted(members, key=lambda op: op.class_name))]
    return "\n".join(sections)
