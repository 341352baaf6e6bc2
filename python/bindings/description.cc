#include "description.h"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "errors.h"
#include "formats/onnx/description.h"

namespace mindspore {
namespace {

py::object DeclaredShape(const onnx::DeclaredValue &value) {
  if (!value.shape) return py::none();
  py::list sizes;
  for (const onnx::DeclaredValue::Size &size : *value.shape) {
    const auto *name = std::get_if<std::string>(&size);
    const auto *number = std::get_if<int64_t>(&size);
    sizes.append(name != nullptr ? py::object(Text(*name)) : number != nullptr ? py::cast(*number) : py::none());
  }
  return py::tuple(sizes);
}

py::list DeclaredRows(const std::vector<onnx::DeclaredValue> &values) {
  py::list rows;
  for (const onnx::DeclaredValue &value : values) {
    const py::object dtype = value.dtype != kTypeUnknown ? py::cast(DTypeName(value.dtype)) : py::none();
    rows.append(py::make_tuple(Text(value.name), dtype, DeclaredShape(value)));
  }
  return rows;
}

py::dict DescriptionFields(const formats::SharedBytes &file) {
  using pybind11::literals::operator""_a;
  const onnx::Description read = onnx::ReadDescription(file);
  py::dict metadata;
  for (const auto &[key, value] : read.metadata) metadata[Text(key)] = Text(value);
  return py::dict("producer"_a = Text(read.producer), "domain"_a = Text(read.domain), "doc"_a = Text(read.doc),
                  "graph_name"_a = Text(read.graph_name), "graph_doc"_a = Text(read.graph_doc),
                  "version"_a = read.version, "metadata"_a = metadata, "inputs"_a = DeclaredRows(read.inputs),
                  "defaults"_a = DeclaredRows(read.defaults), "outputs"_a = DeclaredRows(read.outputs));
}

}  // namespace

void BindDescription(py::module_ &module) {
  module.def("describe_bytes", [](const py::bytes &data) { return DescriptionFields({data, nullptr}); });
  module.def("describe_file",
             [](const std::filesystem::path &path) { return DescriptionFields(formats::MapFile(path)); });
}

}  // namespace mindspore
