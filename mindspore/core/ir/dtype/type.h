#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ir/dtype/type_id.h"
#include "ir/value_base.h"

namespace mindspore {

class Type : public Value {
 public:
  explicit Type(TypeId id) : id_(id) {}

  TypeId type_id() const { return id_; }
  std::string ToString() const override;
  bool operator==(const Type &other) const { return id_ == other.id_ && ToString() == other.ToString(); }

 private:
  TypeId id_;
};
using TypePtr = std::shared_ptr<Type>;
using TypePtrList = std::vector<TypePtr>;

class TensorType final : public Type {
 public:
  explicit TensorType(TypePtr element) : Type(kObjectTypeTensorType), element_(std::move(element)) {}

  const TypePtr &element() const { return element_; }
  std::string ToString() const override { return "Tensor[" + element_->ToString() + "]"; }

 private:
  TypePtr element_;
};
using TensorTypePtr = std::shared_ptr<TensorType>;

class SequenceType : public Type {
 public:
  const TypePtrList &elements() const { return elements_; }
  size_t size() const { return elements_.size(); }
  std::string ToString() const override;

 protected:
  SequenceType(TypeId id, TypePtrList elements) : Type(id), elements_(std::move(elements)) {}

 private:
  TypePtrList elements_;
};

class Tuple final : public SequenceType {
 public:
  explicit Tuple(TypePtrList elements) : SequenceType(kObjectTypeTuple, std::move(elements)) {}
};
using TuplePtr = std::shared_ptr<Tuple>;

class List final : public SequenceType {
 public:
  explicit List(TypePtrList elements) : SequenceType(kObjectTypeList, std::move(elements)) {}
};
using ListPtr = std::shared_ptr<List>;

/// The shared instance for `id`.
TypePtr TypeIdToType(TypeId id);

extern const TypePtr kBool, kInt8, kInt16, kInt32, kInt64, kUInt8, kUInt16, kUInt32, kUInt64;
extern const TypePtr kFloat16, kBFloat16, kFloat32, kFloat64, kComplex64, kComplex128, kString;

}  // namespace mindspore
