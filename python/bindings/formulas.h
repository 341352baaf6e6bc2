#pragma once

#include <pybind11/stl.h>

#include "errors.h"
#include "symbolic/context.h"
#include "symbolic/dim.h"

namespace mindspore {

/// A symbolic size in Python's hands. A static one is an int there.
struct Formula {
  Dim dim;
  symbolic::ContextPtr context;
};

inline py::object ToPython(Dim dim) {
  if (dim.is_static()) return py::int_(dim.value());
  return py::cast(Formula{dim, dim.context()->shared_from_this()});
}

inline Dim ToDim(py::handle size) {
  if (!py::isinstance<py::int_>(size)) return size.cast<const Formula &>().dim;
  int overflows = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(size.ptr(), &overflows);
  if (overflows != 0) throw OverflowError();
  return value;
}

void BindFormulas(py::module_ &module);

}  // namespace mindspore
