#pragma once

// The inputs and outputs of an executable: arrays of numbers or strings, lists of arrays, maps, and None.

#include "device_arrays.h"
#include "kernels/copy.h"
#include "kernels/strings.h"
#include "runtime/containers.h"
#include "values.h"

namespace mindspore {

/// Bytes that are no UTF-8 survive the way to Python and back.
constexpr const char *kUndecodable = "surrogateescape";

/// Nothing unless all elements are `str` or `bytes`.
inline std::optional<kernels::Array> StringsFromNumPy(const py::array &array) {
  if (std::string_view("OSUT").find(array.dtype().kind()) == std::string_view::npos) return std::nullopt;
  std::vector<std::string> strings;
  strings.reserve(array.size());
  for (const py::handle element : array.attr("ravel")().attr("tolist")()) {
    const bool is_text = py::isinstance<py::str>(element);
    if (!is_text && !py::isinstance<py::bytes>(element)) return std::nullopt;
    strings.emplace_back(is_text ? py::bytes(element.attr("encode")("utf-8", kUndecodable))
                                 : element.cast<py::bytes>());
  }
  return kernels::StringArray({array.shape(), static_cast<size_t>(array.ndim())}, std::move(strings));
}

inline py::array StringsToNumPy(const kernels::Array &strings) {
  py::array array(py::dtype("object"), strings.shape());
  auto **place = static_cast<PyObject **>(array.mutable_data());
  for (const kernels::StringElement element : kernels::StringsIn(strings)) {
    const std::string_view text = kernels::TextOf(element);
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed
    PyObject *decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), kUndecodable);
    if (decoded == nullptr) throw py::error_already_set();
    Py_XDECREF(std::exchange(*place++, decoded));
  }
  return array;
}

/// A map comes as a tuple of its keys and its values. `what` names the value in a message.
inline kernels::Array InputOf(py::handle value, absl::FunctionRef<std::string()> what) {
  if (value.is_none()) return runtime::EmptyOptional();
  if (py::isinstance<py::list>(value)) {
    return runtime::Sequence(ListOf(value, [&](py::handle item) { return InputOf(item, what); })).Handle();
  }
  if (py::isinstance<py::tuple>(value)) {
    const auto part = [&](size_t i) {
      return kernels::WithOwnStrings(kernels::Duplicate(InputOf(value.cast<py::tuple>()[i], what)));
    };
    return runtime::Maps{part(0), part(1)}.Handle();
  }
  if (!py::isinstance<py::array>(value) && py::isinstance<DeviceArray>(value))
    return value.cast<const DeviceArray &>().array;
  const auto array = value.cast<py::array>();
  std::optional<kernels::Array> strings = StringsFromNumPy(array);
  return strings ? std::move(*strings) : ViewOf(array, what);
}

/// A dict, or a list of them, with the keys in ascending order.
inline py::object MapsToPython(const runtime::Maps &maps) {
  const auto listed = [](const kernels::Array &array) -> py::list {
    const kernels::Array flat = array.Reshaped(kernels::Extents{array.size()});
    return (flat.dtype() == kObjectTypeString ? StringsToNumPy(flat) : ToNumPy(flat)).attr("tolist")();
  };
  const py::list keys = listed(maps.keys);
  const py::list values = listed(maps.values);
  const std::vector<int64_t> order = maps.KeyOrder();
  const auto map_at = [&](int64_t row) {
    py::dict map;
    for (const int64_t i : order) {
      PyObject *value = PyList_GET_ITEM(values.ptr(), row * maps.keys.size() + i);
      if (PyDict_SetItem(map.ptr(), PyList_GET_ITEM(keys.ptr(), i), value) != 0) throw py::error_already_set();
    }
    return map;
  };
  if (!maps.is_sequence()) return map_at(0);
  py::list rows;
  for (int64_t row = 0; row < maps.values.shape()[0]; ++row) rows.append(map_at(row));
  return rows;
}

inline py::object OutputOf(kernels::Array result) {
  if (result.space() != nullptr) return py::cast(DeviceArray{std::move(result)});
  if (const runtime::Maps *maps = runtime::Maps::Of(result)) return MapsToPython(*maps);
  if (runtime::IsEmptyOptional(result)) return py::none();
  if (const runtime::Sequence *sequence = runtime::Sequence::Of(result)) {
    py::list arrays;
    for (const kernels::Array &tensor : sequence->tensors()) arrays.append(OutputOf(tensor));
    return arrays;
  }
  return result.dtype() == kObjectTypeString ? StringsToNumPy(result) : ToNumPy(std::move(result));
}

}  // namespace mindspore
