#pragma once

// Arrays, dtypes and primitives on their way between Python and the libraries.

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "errors.h"
#include "kernels/array.h"
#include "ops/primitive_c.h"
#include "utils/text.h"

namespace mindspore {

inline TypeId DTypeNamed(std::string_view name) {
  const std::optional<TypeId> dtype = DTypeFromName(name);
  if (!dtype) throw TypeError(fmt::format("the dtype {} cannot be computed with", Escaped(name)));
  return *dtype;
}

/// NumPy computes a dtype's name in Python, which takes longer than a small kernel. Needs the GIL.
class DTypes {
 public:
  /// It is never destroyed, since Python may be gone by then.
  static DTypes &Get() {
    static auto *const kDTypes = new DTypes();
    return *kDTypes;
  }

  /// `what` names the array in a message.
  TypeId FromNumPy(const py::dtype &dtype, absl::FunctionRef<std::string()> what) {
    if (const auto found = ours_.find(dtype.num()); found != ours_.end()) return found->second;
    const auto name = dtype.attr("name").cast<std::string>();
    const std::optional<TypeId> known = DTypeFromName(name);
    if (!known || (DTypeBits(*known) + 7) / 8 != static_cast<size_t>(dtype.itemsize())) {
      throw TypeError(fmt::format("{} has the dtype {}, which cannot be computed with", what(), name));
    }
    return ours_[dtype.num()] = *known;
  }

  const py::object &ToNumPy(TypeId dtype) {
    py::object &theirs = theirs_[dtype];
    if (!theirs) theirs = py::module_::import("primir._base.arrays").attr("dtype_named")(DTypeName(dtype));
    return theirs;
  }

 private:
  std::map<int, TypeId> ours_;
  std::map<TypeId, py::object> theirs_;
};

/// A view of an array that is aligned and in native byte order.
inline kernels::Array ViewOf(const py::array &array, absl::FunctionRef<std::string()> what) {
  const TypeId dtype = DTypes::Get().FromNumPy(array.dtype(), what);
  kernels::Extents strides(array.strides(), array.strides() + array.ndim());
  for (int64_t &stride : strides) stride /= array.itemsize();
  return kernels::Array::View(dtype, const_cast<void *>(array.data()), {array.shape(), strides.size()}, strides);
}

inline kernels::Array ViewOf(const py::array &array) {
  return ViewOf(array, [] { return std::string("an operand"); });
}

/// Shares the storage.
inline py::array ToNumPy(kernels::Array result) {
  auto kept = std::make_unique<kernels::Array>(std::move(result));
  const py::capsule owner(kept.get(), [](void *array) { delete static_cast<kernels::Array *>(array); });
  const kernels::Array &array = *kept.release();
  kernels::Extents strides = array.is_contiguous() ? kernels::Extents() : array.strides();
  for (int64_t &stride : strides) stride *= array.item_size();
  try {
    return {DTypes::Get().ToNumPy(array.dtype()), array.shape(), strides, array.bytes(), owner};
  } catch (const py::error_already_set &error) {
    // NumPy limits the sizes even of an empty array.
    if (!error.matches(PyExc_ValueError)) throw;
    throw ValueError(fmt::format("NumPy cannot hold the result {}", array));
  }
}

/// Unlike a cast, this lets the object's own complaint through.
inline int64_t IntegerOf(py::handle number) {
  const int64_t value = PyLong_AsLongLong(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
  return value;
}

template <typename Convert>
auto ListOf(py::handle items, Convert convert) {
  std::vector<decltype(convert(items))> list;
  for (const py::handle item : items) list.push_back(convert(item));
  return list;
}

inline ValuePtr AttrValue(ops::AttrDef::Kind kind, py::handle value) {
  using Kind = ops::AttrDef::Kind;
  const auto real = [](py::handle number) {
    return static_cast<float>(py::float_(py::reinterpret_borrow<py::object>(number)));
  };
  const auto text = [](py::handle string) { return std::string(py::str(string)); };
  switch (kind) {
    case Kind::kBool:
      return MakeValue(static_cast<bool>(py::bool_(py::reinterpret_borrow<py::object>(value))));
    case Kind::kInt:
      if (py::hasattr(value, "numpy_dtype")) return MakeValue(DTypeNamed(text(value.attr("name"))));
      return MakeValue(IntegerOf(value));
    case Kind::kFloat:
      return MakeValue(real(value));
    case Kind::kString:
      return MakeValue(text(value));
    case Kind::kInts:
      return MakeValue(ListOf(value, IntegerOf));
    case Kind::kIntRows:
      return MakeValue(ListOf(value, [](py::handle row) { return ListOf(row, IntegerOf); }));
    case Kind::kFloats:
      return MakeValue(ListOf(value, real));
    case Kind::kStrings:
      return MakeValue(ListOf(value, text));
    case Kind::kTensor:
      return ViewOf(value.cast<py::array>()).ToTensor();
  }
  return nullptr;
}

/// An attribute that is None keeps its default.
inline std::shared_ptr<ops::PrimitiveC> MakePrimitive(std::string_view name, const py::dict &attrs) {
  auto primitive = std::make_shared<ops::PrimitiveC>(name);
  for (const auto &[given, value] : attrs) {
    const auto key = given.cast<std::string>();
    const ops::AttrDef *attr = primitive->def().FindAttr(key);
    if (attr == nullptr && key != ops::kResultCount) throw UsageError(fmt::format("{} has no attribute {}", name, key));
    if (!value.is_none())
      primitive->set_attr(key, AttrValue(attr != nullptr ? attr->kind : ops::AttrDef::Kind::kInt, value));
  }
  return primitive;
}

/// An operand that is no array: None, a dtype's name, or an integer or a tuple of them, which become int64 tensors.
inline ValuePtr PlainOperand(py::handle operand) {
  if (operand.is_none()) return kNone;
  if (py::isinstance<py::str>(operand)) return TypeIdToType(DTypeNamed(operand.cast<std::string_view>()));
  if (!py::isinstance<py::tuple>(operand)) return kernels::Array::Of<int64_t>({}, {IntegerOf(operand)}).ToTensor();
  const std::vector<int64_t> integers = ListOf(operand, IntegerOf);
  return kernels::Array::Of({std::ssize(integers)}, integers).ToTensor();
}

}  // namespace mindspore
