#pragma once

// Arrays on a GPU, and their way to and from other libraries by DLPack.

#include "interpreter.h"
#include "kernels/copy.h"
#include "runtime/containers.h"
#include "runtime/device.h"
#include "values.h"

namespace mindspore {
namespace dlpack {

// The layout of DLPack's DLManagedTensor, which every producer and consumer understands.
struct DataType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;

  bool operator==(const DataType &) const = default;
};
struct Tensor {
  void *data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  DataType dtype;
  const int64_t *shape;
  /// In elements. Null for row-major.
  const int64_t *strides;
  uint64_t byte_offset;
};
struct Managed {
  Tensor tensor;
  void *manager;
  void (*deleter)(Managed *);
};

/// DLPackExchangeAPI, by which a class tells about its tensors without any Python. The functions give 0, or else raise.
struct Exchange {
  uint32_t major;
  uint32_t minor;
  const Exchange *older;
  std::array<void *, 3> unused;
  /// May be null.
  int (*describe)(void *object, Tensor *described);
  int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
};

constexpr int32_t kCuda = 2;
constexpr const char *kCapsuleName = "dltensor";
constexpr const char *kExchangeName = "dlpack_exchange_api";

inline std::optional<DataType> TypeOf(TypeId dtype) {
  constexpr auto kCodes = std::to_array<std::pair<TypeSet, uint8_t>>({
    {kSignedTypes, 0},
    {kIntegerTypes - kSignedTypes, 1},
    {{kNumberTypeFloat16, kNumberTypeFloat32, kNumberTypeFloat64}, 2},
    {{kNumberTypeBFloat16}, 4},
    {{kNumberTypeComplex64, kNumberTypeComplex128}, 5},
    {{kNumberTypeBool}, 6},
  });
  for (const auto &[dtypes, code] : kCodes) {
    if (dtypes.contains(dtype)) return DataType{code, static_cast<uint8_t>(DTypeBits(dtype)), 1};
  }
  return std::nullopt;
}

}  // namespace dlpack

struct DeviceArray {
  kernels::Array array;
  /// Whether it shares its memory with the earlier values of a decoder's cache.
  bool is_read_only = false;

  /// A view of what the capsule describes, which the capsule must outlive. It is read in the order of the GPU's default
  /// stream.
  static DeviceArray Of(const py::capsule &capsule) {
    if (capsule.name() == nullptr || std::string_view(capsule.name()) != dlpack::kCapsuleName)
      throw UsageError("its __dlpack__ gives no tensor");
    return Of(capsule.get_pointer<dlpack::Managed>()->tensor);
  }

  static DeviceArray Of(const dlpack::Tensor &given) {
    if (given.device_type != dlpack::kCuda) throw UsageError("it is not on one of NVIDIA's GPUs");
    auto dtype = kNumberTypeBool;
    while (dtype <= kNumberTypeFloat4E2M1 && dlpack::TypeOf(dtype) != given.dtype)
      dtype = static_cast<TypeId>(dtype + 1);
    if (dtype > kNumberTypeFloat4E2M1) throw UsageError("primir takes no tensor of its dtype from a GPU");
    const kernels::IntSpan shape(given.shape, given.rank);
    const kernels::Array dense(dtype, shape);
    kernels::Array array = dense.Reinterpreted(
      dtype, shape, given.strides != nullptr ? kernels::IntSpan(given.strides, given.rank) : dense.strides());
    array.Attach(static_cast<std::byte *>(given.data) + given.byte_offset);
    if (reinterpret_cast<uintptr_t>(array.bytes()) % array.item_size() != 0)
      throw UsageError("its elements are not aligned");
    array.set_space(runtime::MemoryOf(fmt::format("cuda:{}", given.device_id)));
    return {std::move(array)};
  }

  /// The same without the Python of `__dlpack__`, for a tensor of real numbers whose library is working on the
  /// default stream. `value` must outlive it.
  static std::optional<DeviceArray> OfExchanged(py::handle value) {
    constexpr uint8_t kComplex = 5;
    static const py::handle kName = py::str("__dlpack_c_exchange_api__").release();
    const py::object table = py::getattr(py::type::handle_of(value), kName, py::none());
    if (PyCapsule_IsValid(table.ptr(), dlpack::kExchangeName) == 0) return std::nullopt;
    const auto *exchange = static_cast<dlpack::Exchange *>(PyCapsule_GetPointer(table.ptr(), dlpack::kExchangeName));
    if (exchange->major != 1 || exchange->describe == nullptr) return std::nullopt;
    dlpack::Tensor given{};
    void *stream = nullptr;
    // PyTorch may have put off a conjugation, of which only `__dlpack__` warns.
    const bool is_ready = exchange->describe(value.ptr(), &given) == 0 && given.device_type == dlpack::kCuda &&
                          given.data != nullptr && given.dtype.code != kComplex &&
                          exchange->current_stream(given.device_type, given.device_id, &stream) == 0 &&
                          stream == nullptr;
    PyErr_Clear();
    return is_ready ? std::optional(Of(given)) : std::nullopt;
  }

  int number() const {
    const std::string name = array.space()->name();
    return std::stoi(name.substr(name.find(':') + 1));
  }

  py::array ToHost() const {
    kernels::Array copy;
    {
      const Unlocked unlocked;
      copy = kernels::Duplicate(array);
    }
    return ToNumPy(std::move(copy));
  }

  /// A run is over when it returns, so the consumer's stream has nothing to wait for. DLPack cannot keep a consumer
  /// from writing, so it gets a copy of what is read-only.
  py::capsule ToCapsule(std::optional<bool> copy) const {
    struct Export {
      dlpack::Managed managed;
      kernels::Array array;
    };
    const std::optional<dlpack::DataType> dtype = dlpack::TypeOf(array.dtype());
    if (!dtype) throw py::buffer_error(fmt::format("DLPack has no dtype for {}", array));
    if (is_read_only && copy == false)
      throw py::buffer_error("a cache that grows in place can be given only as a copy");
    auto exported = std::make_unique<Export>(Export{{}, array});
    kernels::Array &given = exported->array;
    if (is_read_only || copy == true) {
      const Unlocked unlocked;
      given = runtime::Retained(array, dynamic_cast<runtime::DeviceMemory &>(*array.space()));
    }
    exported->managed = {{given.bytes(), dlpack::kCuda, number(), static_cast<int32_t>(given.rank()), *dtype,
                          given.shape().data(), given.strides().data(), 0},
                         exported.get(),
                         [](dlpack::Managed *self) { delete static_cast<Export *>(self->manager); }};
    // A consumer renames the capsule, and then calls the deleter itself.
    py::capsule capsule(&exported->managed, dlpack::kCapsuleName, [](PyObject *self) {
      if (PyCapsule_IsValid(self, dlpack::kCapsuleName) == 0) return;
      auto *managed = static_cast<dlpack::Managed *>(PyCapsule_GetPointer(self, dlpack::kCapsuleName));
      managed->deleter(managed);
    });
    std::ignore = exported.release();
    return capsule;
  }
};

/// `inputs` with a `DeviceArray` for each tensor, if it is a dict of which that is quickly done, and else None.
inline py::object QuicklyBorrowed(py::handle inputs) try {
  if (PyDict_CheckExact(inputs.ptr()) == 0) return py::none();
  py::dict borrowed;
  for (const auto &[name, value] : py::reinterpret_borrow<py::dict>(inputs)) {
    if (PyUnicode_CheckExact(name.ptr()) == 0 || PyUnicode_IS_ASCII(name.ptr()) == 0) return py::none();
    if (py::isinstance<DeviceArray>(value)) {
      borrowed[name] = value;
    } else if (std::optional<DeviceArray> array = DeviceArray::OfExchanged(value)) {
      const py::object view = py::cast(std::move(*array));
      py::detail::keep_alive_impl(view, value);
      borrowed[name] = view;
    } else {
      return py::none();
    }
  }
  return borrowed;
} catch (const UsageError &) {
  return py::none();  // The slow way names the input.
}

inline void BindDeviceArray(py::module_ &module) {
  module.def("quickly_borrowed", QuicklyBorrowed);
  py::class_<DeviceArray>(module, "DeviceArray", "An array in the memory of a GPU.")
    .def(py::init(py::overload_cast<const py::capsule &>(&DeviceArray::Of)), py::keep_alive<1, 2>())
    .def_property_readonly(
      "shape",
      [](const DeviceArray &self) {
        return py::tuple(py::cast(std::vector(self.array.shape().begin(), self.array.shape().end())));
      })
    .def_property_readonly("dtype", [](const DeviceArray &self) { return DTypes::Get().ToNumPy(self.array.dtype()); })
    .def_property_readonly("device", [](const DeviceArray &self) { return self.array.space()->name(); })
    .def("numpy", &DeviceArray::ToHost, "A copy in the host's memory.")
    .def("__array__", [](const DeviceArray &, const py::args &,
                         const py::kwargs &) { throw py::type_error("the array is on a GPU: copy it with .numpy()"); })
    .def("__dlpack_device__", [](const DeviceArray &self) { return std::pair(dlpack::kCuda, self.number()); })
    .def(
      "__dlpack__",
      [](const DeviceArray &self, const py::object & /*stream*/, const py::object & /*max_version*/,
         std::optional<std::pair<int, int>> device, std::optional<bool> copy) {
        if (device && *device != std::pair(dlpack::kCuda, self.number()))
          throw py::buffer_error("the array cannot move to another device");
        return self.ToCapsule(copy);
      },
      py::kw_only(), py::arg("stream") = py::none(), py::arg("max_version") = py::none(),
      py::arg("dl_device") = py::none(), py::arg("copy") = py::none())
    .def("__repr__",
         [](const DeviceArray &self) { return fmt::format("<{} on {}>", self.array, self.array.space()->name()); });
}

}  // namespace mindspore
