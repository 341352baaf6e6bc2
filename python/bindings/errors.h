#pragma once

#include <pybind11/pybind11.h>

#include "utils/error.h"

namespace mindspore {

namespace py = pybind11;

/// Names in a file need not be UTF-8.
inline py::str Text(const std::string &bytes) {
  return py::reinterpret_steal<py::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

/// Raises the Python exception that stands for one of ours.
inline void TranslateError(
  std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param): pybind11's signature
  const auto raise = [](const char *name, const Error &error) {
    py::set_error(py::module_::import("primir._base.errors").attr(name), Text(error.what()));
  };
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const FileError &error) {
    raise("FileError", error);
  } catch (const AllocationError &error) {
    raise("AllocationError", error);
  } catch (const UsageError &error) {
    raise("UsageError", error);
  } catch (const TypeError &error) {
    raise("DTypeError", error);
  } catch (const ValueError &error) {
    raise("ShapeError", error);
  }
}

}  // namespace mindspore
