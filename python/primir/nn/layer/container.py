"""Cells that hold other cells."""

import itertools
import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self, overload

from primir._base.errors import DTypeError, TraceError, UsageError
from primir.nn.cell import Cell

__all__ = ["CellDict", "CellList", "SequentialCell"]


class _Container(Cell):
    _cells: dict[str, Cell]  # type: ignore[assignment]

    def __len__(self) -> int:
        return len(self._cells)

    def _prefix(self) -> str:
        """What outer cells have put before the names of the parameters, as MindSpore guesses it.

        It looks for the keys of the first two cells with parameters in their names. With one such cell it takes the
        last match, which may lie inside that cell. Published checkpoints have the odd names that come of this.
        """
        firsts = ((key, next(cell.get_parameters(), None)) for key, cell in self._cells.items())
        named = list(itertools.islice(((key, p.name.split(".")) for key, p in firsts if p is not None), 2))
        if not named:
            return ""
        key, parts = named[0]
        matches = [i for i, part in enumerate(parts) if part == key]
        shared = [i for i in matches for other_key, other in named[1:] if other[i : i + 1] == [other_key]]
        return "".join(f"{part}." for part in parts[: min(shared, default=max(matches, default=0))])

    def _put(self, key: str, cell: Cell, prefix: str) -> None:
        self.insert_child_to_cell(key, self._checked(cell))
        if self._state("_auto_prefix"):
            cell.update_parameters_name(f"{prefix}{key}.")

    def _checked(self, cell: object) -> Cell:
        if isinstance(cell, Cell):
            return cell
        found = f"the class {cell.__name__}: call it to build one" if isinstance(cell, type) else type(cell).__name__
        raise DTypeError(f"a {self.cls_name} holds Cells, not {found}")


class _Uncallable(Cell):
    def construct(self, *inputs: object, **kwargs: object) -> object:
        raise TraceError(f"a {self.cls_name} cannot be called: call the cells in it, or use a SequentialCell")


class _Sequence(_Container):
    def __iter__(self) -> Iterator[Cell]:
        return iter(list(self._cells.values()))

    def _position(self, index: int, count: int) -> int:
        position = operator.index(index)
        if not -len(self) <= position < count:
            raise IndexError(f"the index {position} is out of range for a {self.cls_name} of {len(self)} cells")
        return position + len(self) if position < 0 else position

    def _key(self, index: int) -> str:
        return list(self._cells)[self._position(index, len(self))]

    @overload
    def __getitem__(self, index: int) -> Cell: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Cell:
        """A cell, or a container of some of them. Their parameters keep their names."""
        if isinstance(index, slice):
            return self._part(list(self._cells.items())[index])
        return self._cells[self._key(index)]

    def _part(self, items: list[tuple[str, Cell]]) -> Cell:
        raise NotImplementedError

    def __setitem__(self, index: int, cell: Cell) -> None:
        self._put(self._key(index), cell, self._prefix())
        self._changed()

    def __delitem__(self, index: int | slice) -> None:
        gone = list(self._cells)[index] if isinstance(index, slice) else [self._key(index)]
        self._renumber([item for item in self._cells.items() if item[0] not in gone])

    def _renumber(self, items: list[tuple[str, Cell]]) -> None:
        prefix = self._prefix()
        self._cells.clear()
        for position, (key, cell) in enumerate(items):
            self._put(key if self._is_chosen(key) else str(position), cell, prefix)
        self._changed()

    def _is_chosen(self, key: str) -> bool:
        """Whether the user gave this key, which then outlasts a change of position."""
        return False

    def _changed(self) -> None:
        self._touch()

    def append(self, cell: Cell) -> None:
        """Adds a cell at the end."""
        self.extend([cell])

    def extend(self, cells: Iterable[Cell]) -> Self:
        """Adds cells at the end."""
        prefix = self._prefix()
        for cell in list(cells):
            number = len(self)
            while str(number) in self._cells:  # A slice keeps the keys that its cells had.
                number += 1
            self._put(str(number), cell, prefix)
        self._changed()
        return self

    def __iadd__(self, cells: Iterable[Cell]) -> Self:
        return self.extend(cells)

    def insert(self, index: int, cell: Cell) -> None:
        """Adds a cell before the one at `index`."""
        items = list(self._cells.items())
        items.insert(self._position(index, len(self) + 1), ("", self._checked(cell)))
        self._renumber(items)


class SequentialCell(_Sequence):
    """Calls cells one after another. Takes them as arguments, as a list, or as an OrderedDict that names them."""

    cell_list: list[Cell]

    def __init__(self, *args: Cell | Iterable[Cell] | Mapping[str, Cell]) -> None:
        super().__init__()
        cells: Any = args[0] if len(args) == 1 and isinstance(args[0], list | tuple | Mapping) else args
        named = cells if isinstance(cells, Mapping) else {str(number): cell for number, cell in enumerate(cells)}
        self._chosen_keys = set(named) if named is cells else set()
        for key, cell in named.items():
            self._put(key, cell, "")
        self._changed()

    def _part(self, items: list[tuple[str, Cell]]) -> Cell:
        part = SequentialCell()
        part._cells.update(items)
        part._chosen_keys, part.training = set(part._cells), self.training
        part._names_checked = True
        part._changed()
        return part

    def _is_chosen(self, key: str) -> bool:
        return key in self._chosen_keys

    def _changed(self) -> None:
        self.cell_list = list(self._cells.values())

    def construct(self, input_data: object) -> object:
        for cell in self.cell_list:
            input_data = cell(input_data)
        return input_data


class CellList(_Sequence, _Uncallable):
    """A list of cells, whose parameters belong to the cell that holds it."""

    def __init__(self, cells: Iterable[Cell] = (), *, auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        self.extend(cells)

    def _part(self, items: list[tuple[str, Cell]]) -> Cell:
        part = CellList(auto_prefix=self._state("_auto_prefix"))
        part._cells.update((str(number), cell) for number, (_, cell) in enumerate(items))
        return part


class CellDict(_Container, _Uncallable):
    """An ordered dict of cells, whose parameters belong to the cell that holds it."""

    def __init__(
        self, cells: "CellDict | Mapping[str, Cell] | Iterable[tuple[str, Cell]]" = (), *, auto_prefix: bool = True
    ) -> None:
        super().__init__(auto_prefix)
        self.update(cells)

    def __getitem__(self, key: str) -> Cell:
        return self._cells[key]

    def __setitem__(self, key: str, cell: Cell) -> None:
        if not isinstance(key, str):
            raise DTypeError(f"the keys of a CellDict are strings, not {type(key).__name__}")
        if key not in self._cells and hasattr(self, key):
            raise UsageError(f"'{key}' cannot be a key of a CellDict, which has an attribute of that name")
        self._put(key, cell, self._prefix())

    def __delitem__(self, key: str) -> None:
        del self._cells[key]
        self._touch()

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __contains__(self, key: object) -> bool:
        return key in self._cells

    def keys(self) -> KeysView[str]:
        return self._cells.keys()

    def values(self) -> ValuesView[Cell]:
        return self._cells.values()

    def items(self) -> ItemsView[str, Cell]:
        return self._cells.items()

    def update(self, cells: "CellDict | Mapping[str, Cell] | Iterable[tuple[str, Cell]]") -> None:
        """Adds or replaces cells, from a mapping or from pairs."""
        for key, cell in OrderedDict(cells.items() if isinstance(cells, CellDict) else cells).items():
            self[key] = cell

    def pop(self, key: str) -> Cell:
        """Removes a cell and returns it."""
        cell = self[key]
        del self[key]
        return cell

    def clear(self) -> None:
        self._cells.clear()
        self._touch()
