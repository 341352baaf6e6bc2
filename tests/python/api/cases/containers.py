"""Edits of containers. Only the names of the parameters are of interest."""

from tests.python.api.cases import case

DENSE = "nn.Dense(2, 2, has_bias=False)"
NAMED = f"__import__('collections').OrderedDict(a={DENSE}, b=nn.ReLU(), c={DENSE})"
SEQUENTIAL = f"nn.SequentialCell(nn.ReLU(), {DENSE}, nn.SequentialCell({DENSE}), {DENSE})"
LIST = f"nn.CellList([{DENSE}, nn.ReLU(), nn.CellList([{DENSE}]), {DENSE}])"
DICT = f"nn.CellDict([('a', {DENSE}), ('b', {DENSE})])"


def edited(container, *steps):
    """`c` is edited while it is the attribute `body` of the cell `o`."""
    steps = ", ".join(["setattr(o, 'body', c)", *steps])
    return case("x", net=f"(lambda o, c: [{steps}, o][-1])(nn.Cell(), {container})", x="f32[1]")


CASES = [
    *(
        edited(container, step)
        for container in (SEQUENTIAL, f"nn.SequentialCell({NAMED})", LIST)
        for step in (
            f"c.append({DENSE})",
            f"c.__setitem__(-2, {DENSE})",
            "c.__delitem__(1)",
            "c.__delitem__(slice(0, 2))",
            "setattr(o, 'body', c[1:])",
        )
    ),
    edited(LIST, f"c.insert(1, {DENSE})", f"c.insert(-1, {DENSE})", f"c.insert(6, {DENSE})"),
    edited(LIST, f"c.extend([nn.ReLU(), {DENSE}])", f"c.__iadd__([{DENSE}])"),
    edited("nn.CellList()", f"c.append({DENSE})", f"c.append({DENSE})"),
    edited("nn.CellList()", *[f"c.append(nn.SequentialCell({DENSE}))"] * 3),
    edited("nn.CellList()", *[f"c.append(nn.SequentialCell(nn.ReLU(), nn.SequentialCell({DENSE})))"] * 3),
    edited("nn.SequentialCell()", f"c.append({DENSE})"),
    edited("nn.CellList([nn.ReLU()])", f"c.append({DENSE})"),
    edited(LIST, f"c[2].append({DENSE})"),
    edited(f"nn.CellList([{DENSE}], auto_prefix=False)", "c.append(nn.BatchNorm2d(2))"),
    edited(SEQUENTIAL, "setattr(o, 'last', c.cell_list[-1])"),
    edited(DICT, f"c.update({{'z': {DENSE}}})", "c.pop('a')"),
]
