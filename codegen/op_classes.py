"""The C++ class of each op: `Init`, getters and setters over its attributes."""

from codegen.declarations import Attr, Op


def stored_type(attr: Attr) -> str:
    return f"std::optional<{attr.type.cpp}>" if attr.optional else attr.type.cpp


def parameter(attr: Attr) -> str:
    by_reference = "::" in attr.type.cpp
    return f"const {stored_type(attr)} &{attr.name}" if by_reference else f"{stored_type(attr)} {attr.name}"


def init_method(attrs: tuple[Attr, ...]) -> str:
    parameters: list[str] = []
    may_default = True
    for attr in reversed(attrs):
        default = "std::nullopt" if attr.optional else attr.default and attr.literal(attr.default)
        may_default = may_default and default is not None
        declared = f"int64_t {attr.name}" if attr.type_name == "int_list" else parameter(attr)
        parameters.insert(0, f"{declared} = {default}" if may_default else declared)
    calls = "".join(
        f"    set_{attr.name}({f'{{{attr.name}}}' if attr.type_name == 'int_list' else attr.name});\n" for attr in attrs
    )
    return f"  void Init({', '.join(parameters)}) {{\n{calls}  }}\n"


def accessors(name: str, attr: Attr) -> str:
    get = "GetOptional" if attr.optional else "Get"
    return (
        f'  {stored_type(attr)} get_{name}() const {{ return {get}<{attr.type.cpp}>("{attr.name}"); }}\n'
        f'  void set_{name}({parameter(attr)}) {{ Set("{attr.name}", {attr.name}); }}\n'
    )


def class_header(op: Op) -> str:
    namespace = "::".join(filter(None, ["mindspore::ops", op.domain]))
    name = op.class_name
    return (
        f'#pragma once\n\n#include "ops/primitive_c.h"\n\nnamespace {namespace} {{\n\n'
        f'constexpr auto kName{name} = "{op.name}";\n\n'
        f"/// {op.doc}\nclass {name} : public PrimitiveC {{\n public:\n"
        f"  {name}() : PrimitiveC(kName{name}) {{}}\n\n"
        + init_method(op.attrs)
        + "".join(accessors(attr.name, attr) for attr in op.attrs)
        + "".join(accessors(alias, attr) for alias, attr in op.attr_aliases.items())
        + f"  PrimitivePtr Clone() const override {{ return std::make_shared<{name}>(*this); }}\n"
        + "};\n"
        + "".join(
            f"using {alias} = {name};\nconstexpr auto kName{alias} = kName{name};\n" for alias in op.class_aliases
        )
        + f"\n}}  // namespace {namespace}\n"
    )
