#pragma once

#include <pybind11/stl.h>

#include "abstract/containers.h"
#include "errors.h"

namespace mindspore {

/// Types as tuples of the fields of Python's `Value` and `Container`.
class TypeRows {
 public:
  explicit TypeRows(std::function<std::string(Dim)> spell) : spell_(std::move(spell)) {}

  py::tuple Row(const std::string &name, const abstract::AbstractBase &type) const {
    const auto *tensor = type.as<abstract::AbstractTensor>();
    if (type.isa<abstract::AbstractContainer>())
      return py::make_tuple(Text(name), py::none(), py::none(), Container(type));
    if (tensor == nullptr) return py::make_tuple(Text(name), py::none(), py::none());
    return py::make_tuple(Text(name), DType(tensor->dtype()),
                          Shape(abstract::AbstractTensorSequence::AxesLike(*tensor)));
  }

 private:
  static py::object DType(TypeId dtype) { return dtype != kTypeUnknown ? py::cast(DTypeName(dtype)) : py::none(); }

  py::object Size(Dim size) const { return size.is_static() ? py::cast(size.value()) : py::object(Text(spell_(size))); }

  py::object Shape(const abstract::AbstractTensorSequence::Axes &axes) const {
    if (!axes) return py::none();
    py::list sizes;
    for (const auto &axis : *axes) sizes.append(axis.size ? Size(*axis.size) : py::none());
    return py::tuple(sizes);
  }

  py::object Container(const abstract::AbstractBase &type) const {
    using pybind11::literals::operator""_a;
    if (const auto *optional = type.as<abstract::AbstractOptional>()) {
      return py::dict("kind"_a = "optional", "element"_a = Row("", *optional->element()),
                      "present"_a = optional->present());
    }
    if (const auto *map = type.as<abstract::AbstractMap>()) {
      return py::dict("kind"_a = "map", "key"_a = DType(map->key()),
                      "element"_a = py::make_tuple("", DType(map->dtype()), py::tuple()));
    }
    if (const auto *maps = type.as<abstract::AbstractMapSequence>()) {
      return py::dict("kind"_a = "sequence", "element"_a = Row("", maps->map()), "length"_a = Size(maps->length()));
    }
    const auto *sequence = type.as<abstract::AbstractTensorSequence>();
    py::dict fields("kind"_a = "sequence", "length"_a = Size(sequence->length()),
                    "element"_a = py::make_tuple("", DType(sequence->dtype()), Shape(sequence->axes())));
    if (sequence->items() != nullptr) {
      py::list items;
      for (const AbstractBasePtr &item : *sequence->items()) items.append(Row("", *item));
      fields["items"] = items;
    }
    return fields;
  }

  std::function<std::string(Dim)> spell_;
};

}  // namespace mindspore
