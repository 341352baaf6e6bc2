#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "abstract/abstract_value.h"
#include "ir/primitive.h"
#include "ops/op_def.h"
#include "utils/check_convert_utils.h"

namespace mindspore::ops {

/// A primitive that is bound to a registered op. The class of each op derives from it.
class PrimitiveC : public Primitive {
 public:
  /// Takes a name or a synonym. Throws ValueError if no such op is registered.
  explicit PrimitiveC(std::string_view name);
  explicit PrimitiveC(const OpDef &def) : Primitive(def.name), def_(&def) {}

  const OpDef &def() const { return *def_; }

  /// Checks the operands and gives the type of the result, a tuple if there are several.
  ///
  /// Throws ValueError or TypeError for operands that can never work. What they must satisfy beyond that is collected
  /// only when a whole graph is checked.
  AbstractBasePtr Infer(const AbstractBasePtrList &operands) const;

  /// Dtypes that the op allows for its first type variable, but the user's dialect of it, such as an old opset, does
  /// not.
  TypeSet excluded_dtypes() const { return excluded_dtypes_; }
  void set_excluded_dtypes(TypeSet dtypes) { excluded_dtypes_ = dtypes; }

  PrimitivePtr Clone() const override { return std::make_shared<PrimitiveC>(*this); }

 protected:
  /// The attribute or its default. Throws ValueError if it has neither.
  template <typename T>
  T Get(std::string_view key) const {
    return GetValue<T>(AttrOrDefault(key));
  }
  template <typename T>
  std::optional<T> GetOptional(std::string_view key) const {
    return HasAttr(key) ? std::optional(GetValue<T>(GetAttr(key))) : std::nullopt;
  }
  template <typename T>
  void Set(const std::string &key, const T &value) {
    set_attr(key, MakeValue(value));
  }
  template <typename T>
  void Set(const std::string &key, const std::optional<T> &value) {
    value ? Set(key, *value) : EraseAttr(key);
  }

 private:
  ValuePtr AttrOrDefault(std::string_view key) const;

  const OpDef *def_;
  TypeSet excluded_dtypes_;
};
using PrimitiveCPtr = std::shared_ptr<PrimitiveC>;

}  // namespace mindspore::ops
