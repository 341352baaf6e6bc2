#include "checkpoint.h"

#include <pybind11/functional.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "formats/checkpoint.h"

namespace mindspore {

void BindCheckpoint(py::module_ &module) {
  using formats::Checkpoint;
  py::class_<Checkpoint>(module, "Checkpoint")
    .def(py::init<const std::filesystem::path &, bool>())
    .def("__len__", &Checkpoint::size)
    .def("name", [](const Checkpoint &file, size_t i) { return Text(file.name(i)); })
    .def("value",
         [](const Checkpoint &file, size_t i) {
           const formats::CheckpointValue value = file.value(i);
           const auto *text = std::get_if<std::string>(&value);
           return text != nullptr ? py::object(py::bytes(*text)) : py::cast(std::get<tensor::TensorPtr>(value));
         })
    .def_static("save", &Checkpoint::Save);
}

}  // namespace mindspore
