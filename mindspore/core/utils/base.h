#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <typeinfo>

#include "utils/error.h"

namespace mindspore {

/// Root of values, nodes, shapes and abstract values. Instances are owned by `std::shared_ptr`.
class Base : public std::enable_shared_from_this<Base> {
 public:
  virtual ~Base() = default;

  virtual std::string ToString() const = 0;

  /// Whether this is a `T` or derives from it.
  template <typename T>
  bool isa() const {
    return as<T>() != nullptr;
  }

  /// This object as a `Ptr`, such as `TensorPtr`, or null if it is something else.
  template <typename Ptr>
  Ptr cast() {
    using T = typename Ptr::element_type;
    return isa<T>() ? std::static_pointer_cast<T>(shared_from_this()) : nullptr;
  }

  /// Like `cast`, without taking a share of the ownership.
  template <typename T>
  const T *as() const {
    if constexpr (std::is_final_v<T>) {
      return typeid(*this) == typeid(T) ? static_cast<const T *>(this) : nullptr;
    } else {
      return dynamic_cast<const T *>(this);
    }
  }
};

}  // namespace mindspore
