#pragma once

#include <memory>
#include <vector>

#include "utils/base.h"

namespace mindspore {

namespace abstract {
class AbstractBase;
using AbstractBasePtr = std::shared_ptr<AbstractBase>;
}  // namespace abstract
using abstract::AbstractBasePtr;

/// Something known before a graph runs: a number, a tensor, a type, a primitive or a graph.
class Value : public Base {
 public:
  /// What inference knows about this value, which is everything. Defined in abstract/.
  AbstractBasePtr ToAbstract();
};
using ValuePtr = std::shared_ptr<Value>;
using ValuePtrList = std::vector<ValuePtr>;

}  // namespace mindspore
