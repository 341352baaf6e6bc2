#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "ir/value.h"

namespace mindspore {

using AttrMap = std::map<std::string, ValuePtr, std::less<>>;

class Primitive;
using PrimitivePtr = std::shared_ptr<Primitive>;

/// An op with its attributes. Several nodes may apply the same one.
class Primitive : public Value {
 public:
  explicit Primitive(std::string name) : name_(std::move(name)) {}

  const std::string &name() const { return name_; }
  /// The name under which the user wrote the op, which is the one that messages use.
  const std::string &written_name() const { return written_name_.empty() ? name_ : written_name_; }
  void set_written_name(std::string name) { written_name_ = std::move(name); }
  const std::string &instance_name() const { return instance_name_; }
  void set_instance_name(std::string name) { instance_name_ = std::move(name); }

  const AttrMap &attrs() const { return attrs_; }
  /// Null if the attribute is not set.
  ValuePtr GetAttr(std::string_view key) const;
  bool HasAttr(std::string_view key) const { return attrs_.contains(key); }
  void set_attr(const std::string &key, ValuePtr value);
  Primitive &AddAttr(const std::string &key, ValuePtr value);
  Primitive &SetAttrs(const AttrMap &attrs);
  void EraseAttr(const std::string &key) { attrs_.erase(key); }
  Primitive &DelAttr(const std::string &key);

  virtual PrimitivePtr Clone() const { return std::make_shared<Primitive>(*this); }
  std::string ToString() const override { return name_; }

 private:
  std::string name_;
  std::string written_name_;
  std::string instance_name_;
  AttrMap attrs_;
};

/// The primitives that give a graph its structure.
namespace prim {
extern const PrimitivePtr kPrimReturn, kPrimMakeTuple, kPrimMakeList, kPrimTupleGetItem, kPrimIf, kPrimWhile;
extern const PrimitivePtr kPrimLoad, kPrimAssign, kPrimUpdateState, kPrimDepend, kPrimRequire;
}  // namespace prim

}  // namespace mindspore
