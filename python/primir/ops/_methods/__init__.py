"""Gives `Tensor` its methods. They are written with ops, which lie above it, so each family is a class of its own."""

from primir._tensors.tensor import Tensor
from primir.ops._methods.arrays import ArrayMethods
from primir.ops._methods.basics import BasicMethods
from primir.ops._methods.in_place import InPlaceMethods
from primir.ops._methods.indexing import IndexMethods
from primir.ops._methods.math import MathMethods
from primir.ops._methods.operators import Operators
from primir.ops._methods.positions import PositionMethods
from primir.ops._methods.updates import UpdateMethods

METHODS = {
    name: member
    for family in (
        BasicMethods,
        IndexMethods,
        Operators,
        ArrayMethods,
        MathMethods,
        UpdateMethods,
        InPlaceMethods,
        PositionMethods,
    )
    for name, member in vars(family).items()
    if hasattr(member, "__get__")
}

for name, member in METHODS.items():
    setattr(Tensor, name, member)
