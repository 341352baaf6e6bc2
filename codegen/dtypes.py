"""Names for dtypes and sets of them."""

import re

TYPE_IDS = {
    "bool": "kNumberTypeBool",
    "string": "kObjectTypeString",
    "bfloat16": "kNumberTypeBFloat16",
    **{f"int{bits}": f"kNumberTypeInt{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"uint{bits}": f"kNumberTypeUInt{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"float{bits}": f"kNumberTypeFloat{bits}" for bits in (16, 32, 64)},
    **{f"complex{bits}": f"kNumberTypeComplex{bits}" for bits in (64, 128)},
    **{
        f"float{layout}": f"kNumberTypeFloat{layout.upper()}"
        for layout in ("8e4m3fn", "8e4m3fnuz", "8e5m2", "8e5m2fnuz", "8e8m0", "6e2m3", "6e3m2", "4e2m1")
    },
}

GROUPS = {
    "float": "float16 + bfloat16 + float32 + float64",
    "signed": "int8 + int16 + int32 + int64",
    "unsigned": "uint8 + uint16 + uint32 + uint64",
    "integer": "signed + unsigned",
    "wide": "int32 + int64 + uint32 + uint64",
    "number": "float + integer",
    "complex": "complex64 + complex128",
    "standard": "number + complex + bool + string",
    "float8": "float8e4m3fn + float8e4m3fnuz + float8e5m2 + float8e5m2fnuz",
    "float6": "float6e2m3 + float6e3m2",
    "quantized": "int8 + uint8 + int16 + uint16 + int4 + uint4 + int2 + uint2 + float8 + float6 + float4e2m1",
    "all": "standard + float8 + float8e8m0 + float6 + float4e2m1 + int4 + uint4 + int2 + uint2",
}


def parse_dtypes(text: str) -> tuple[str, ...]:
    """The dtypes in a text like `all - complex`. Raises KeyError for an unknown name."""
    ids: set[str] = set()
    for sign, name in re.findall(r"([+-]?) *(\w+)", text):
        named = set(parse_dtypes(GROUPS[name])) if name in GROUPS else {TYPE_IDS[name]}
        ids = ids - named if sign == "-" else ids | named
    return tuple(sorted(ids))
