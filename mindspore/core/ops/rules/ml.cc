// The ops of classical machine learning, whose sizes are mostly the lengths of their attributes.

#include <fmt/ranges.h>

#include <algorithm>

#include "abstract/containers.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// What an attribute that is a list or a tensor holds.
struct Entries {
  std::string_view name;
  TypeId dtype = kTypeUnknown;
  int64_t count = 0;
};

/// No entries if it is not set.
Entries EntriesOf(const Inference &op, std::string_view name) {
  if (!op.op().HasAttr(name)) return {name};
  const auto value = op.Attr<ValuePtr>(name);
  if (const auto *tensor = value->as<tensor::Tensor>()) return {name, tensor->data_type(), tensor->ElementsNum()};
  const AttrDef::Kind kind = op.op().def().FindAttr(name)->kind;
  const TypeId dtype = kind == AttrDef::Kind::kInts     ? kNumberTypeInt64
                       : kind == AttrDef::Kind::kFloats ? kNumberTypeFloat32
                                                        : kObjectTypeString;
  return {name, dtype, std::ssize(detail::ElementsOf(*value))};
}

int64_t Count(const Inference &op, std::string_view name) { return EntriesOf(op, name).count; }

/// The one of the attributes that has entries. `what` names them all in a message.
Entries OneOf(const Inference &op, std::string_view what, std::initializer_list<std::string_view> names) {
  Entries found;
  for (const std::string_view name : names) {
    const Entries entries = EntriesOf(op, name);
    op.Check(entries.count == 0 || found.count == 0, "only one attribute may list the {}", what);
    if (entries.count > 0 || (found.count == 0 && entries.dtype != kTypeUnknown)) found = entries;
  }
  op.Check(found.dtype != kTypeUnknown, "no attribute lists the {}", what);
  return found;
}

Entries Labels(const Inference &op) { return OneOf(op, "labels", {"classlabels_ints", "classlabels_strings"}); }

void CheckEquallyLong(const Inference &op, const Entries &a, const Entries &b) {
  op.Check(a.count == b.count, "the attributes {} and {} must be equally long, but have {} and {} entries", a.name,
           b.name, a.count, b.count);
}

void CheckDType(std::string_view what, TypeId found, const Entries &entries) {
  if (found == kTypeUnknown || found == entries.dtype) return;
  throw TypeError(fmt::format("{} must be {}, like the attribute {}, but is {}", what, DTypeName(entries.dtype),
                              entries.name, DTypeName(found)));
}

struct Table {
  Dim examples;
  Dim features;
};

Table TableOf(Inference &op) {
  if (!op.HasRank(0)) return {op.Fresh(), op.Fresh()};
  op.Check(op.Rank(0) == 1 || op.Rank(0) == 2, "x must have rank 1 or 2, but has rank {}", op.Rank(0));
  return {op.Rank(0) == 1 ? 1 : op.Dims(0)[0], op.Dims(0).back()};
}

/// Requires that the attribute is a matrix of `rows` with a column for each feature.
void RequireMatrix(Inference &op, std::string_view name, Dim rows, Dim features) {
  const Dim count = Count(op, name);
  op.Require(Eq(features * rows, count), "x has {} features, but the attribute {} has {} entries for {} of each",
             features, name, count, rows);
}

void RequireOneOrPerFeature(Inference &op, const Entries &entries) {
  // Runtimes disagree about which axis holds the features of a higher rank.
  if (entries.count <= 1 || op.Rank(0) == 0 || op.Rank(0) > 2) return;
  const Dim features = op.Dims(0).back();
  op.Unify(features, entries.count, "x has {} features, but the attribute {} has {} entries", features, entries.name,
           entries.count);
}

void SetClassified(Inference &op, Dim examples, const Entries &labels, Dim scores) {
  op.SetDType(0, labels.dtype);
  op.SetShape({examples});
  op.SetShape(1, {examples, scores});
}

/// Requires the features that the branches of the trees look at.
void RequireTreeFeatures(Inference &op, Dim features) {
  const Entries ids = EntriesOf(op, "nodes_featureids");
  for (const std::string_view name : {"nodes_modes", "nodes_truenodeids", "nodes_falsenodeids"}) {
    CheckEquallyLong(op, ids, EntriesOf(op, name));
  }
  if (ids.count == 0) return;
  op.Check(ids.dtype == kNumberTypeInt64, "the attribute {} must be int64", ids.name);
  const auto listed = op.Attr<tensor::TensorPtr>(ids.name);
  const std::span feature_of(static_cast<const int64_t *>(std::as_const(*listed).data_c()), ids.count);
  const auto modes = op.Attr<ValuePtr>("nodes_modes");
  const auto *named = modes->as<ValueSequence>();
  int64_t last = -1;
  for (size_t i = 0; i < feature_of.size(); ++i) {
    if (named == nullptr || detail::StringOf(*(*named)[i]) != "LEAF") {
      last = std::max(last, feature_of[i]);
    }
  }
  op.Require(Gt(features, last), "a tree looks at feature {}, but x has only {}", last, features);
}

/// Operand 0, which must be a map with one of these dtypes of keys, and the values that go with it. Null if unknown.
const abstract::AbstractMap *MapOperand(const Inference &op,
                                        std::initializer_list<std::pair<TypeId, TypeSet>> allowed) {
  if (abstract::IsUnknown(*op.Operand(0))) return nullptr;
  const auto *map = op.Operand(0)->as<abstract::AbstractMap>();
  std::vector<std::string> choices;
  choices.reserve(allowed.size());
  for (const auto &[key, values] : allowed) {
    if (map != nullptr && (map->key() == key || map->key() == kTypeUnknown) &&
        (values.contains(map->dtype()) || map->dtype() == kTypeUnknown)) {
      return map;
    }
    choices.push_back(fmt::format("from {} to {}", DTypeName(key), values));
  }
  throw TypeError(fmt::format("x must be a map {}, but is {}", fmt::join(choices, ", or "), *op.Operand(0)));
}

}  // namespace

void InferImputer(Inference &op) {
  RequireOneOrPerFeature(op, OneOf(op, "imputed values", {"imputed_value_floats", "imputed_value_int64s"}));
  op.CopyShape(0, 0);
}

void InferScaler(Inference &op) {
  for (const std::string_view name : {"offset", "scale"}) RequireOneOrPerFeature(op, EntriesOf(op, name));
  op.CopyShape(0, 0);
}

void InferNormalizer(Inference &op) {
  if (op.HasRank(0)) TableOf(op);
  op.CopyShape(0, 0);
}

void InferFeatureVectorizer(Inference &op) {
  const bool stated = op.op().HasAttr("inputdimensions");
  op.Check(!stated || std::cmp_equal(Count(op, "inputdimensions"), op.size()),
           "the attribute inputdimensions must have an entry for each of the {} inputs", op.size());
  std::optional<Dim> examples;
  Dim width = 0;
  for (size_t i = 0; i < op.size(); ++i) {
    op.RequireRankAtLeast(i, 1);
    const DimSpan dims = op.Dims(i);
    if (stated) {
      const int64_t part = op.op().IntsAttr("inputdimensions")[i];
      op.Check(part >= 0, "the attribute inputdimensions has the negative entry {}", part);
      width += part;
    } else {
      width += dims.empty() ? op.Fresh() : Product(dims.subspan(dims.size() > 1 ? 1 : 0));
    }
    if (dims.empty()) continue;
    const Dim rows = dims.size() == 1 ? 1 : dims[0];
    const Dim others = examples.value_or(rows);
    examples = op.Unify(others, rows, "{} has {} examples, but the inputs before it {}", op.Name(i), rows, others);
  }
  op.SetShape({examples ? *examples : op.Fresh(), width});
}

void InferArrayFeatureExtractor(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  DimVector dims = op.CopyDims(0);
  const Dim features = dims.back();
  if (const Contents *indices = op.Tensor(1).contents()) {
    for (const Element &index : *indices) {
      op.Require(Lt(index.numerator, features), "the index {} is out of range for {} features", index.numerator,
                 features);
    }
  }
  dims.back() = Product(op.Dims(1));
  if (dims.size() == 1) dims.insert(dims.begin(), 1);
  op.SetShape(std::move(dims));
}

void InferOneHotEncoder(Inference &op) {
  DimVector dims = op.CopyDims(0);
  dims.push_back(OneOf(op, "categories", {"cats_int64s", "cats_strings"}).count);
  op.SetShape(std::move(dims));
}

void InferCategoryMapper(Inference &op) {
  CheckEquallyLong(op, EntriesOf(op, "cats_int64s"), EntriesOf(op, "cats_strings"));
  if (op.DType(0) != kTypeUnknown)
    op.SetDType(0, op.DType(0) == kNumberTypeInt64 ? kObjectTypeString : kNumberTypeInt64);
  op.CopyShape(0, 0);
}

void InferLabelEncoder(Inference &op) {
  const Entries keys = OneOf(op, "keys", {"keys_floats", "keys_int64s", "keys_strings", "keys_tensor"});
  const Entries values = OneOf(op, "values", {"values_floats", "values_int64s", "values_strings", "values_tensor"});
  CheckEquallyLong(op, keys, values);
  CheckDType("x", op.DType(0), keys);
  op.SetDType(0, values.dtype);
  op.CopyShape(0, 0);
}

void InferLinearRegressor(Inference &op) {
  const Table x = TableOf(op);
  const int64_t targets = PositiveAttr(op, "targets");
  RequireMatrix(op, "coefficients", targets, x.features);
  op.SetShape({x.examples, targets});
}

void InferLinearClassifier(Inference &op) {
  const Table x = TableOf(op);
  const Entries labels = Labels(op);
  const Entries intercepts = EntriesOf(op, "intercepts");
  // One score decides between two classes, and is then given for both.
  if (intercepts.count > 0 && !(intercepts.count == 1 && labels.count == 2)) CheckEquallyLong(op, labels, intercepts);
  if (intercepts.count > 0) RequireMatrix(op, "coefficients", intercepts.count, x.features);
  SetClassified(op, x.examples, labels, labels.count);
}

void InferSvmRegressor(Inference &op) {
  const Table x = TableOf(op);
  const auto vectors = op.Attr<int64_t>("n_supports");
  RequireMatrix(op, vectors > 0 ? "support_vectors" : "coefficients", std::max<int64_t>(vectors, 1), x.features);
  op.SetShape({x.examples, 1});
}

void InferSvmClassifier(Inference &op) {
  const Table x = TableOf(op);
  const Entries labels = Labels(op);
  const Dim classes = labels.count;
  int64_t vectors = 0;
  if (op.op().HasAttr("vectors_per_class")) {
    for (const int64_t count : op.op().IntsAttr("vectors_per_class")) vectors = CheckedAdd(vectors, count);
  }
  RequireMatrix(op, vectors > 0 ? "support_vectors" : "coefficients", vectors > 0 ? vectors : classes, x.features);
  const bool by_pairs = vectors > 0 && Count(op, "prob_a") == 0 && labels.count > 2;
  SetClassified(op, x.examples, labels, by_pairs ? FloorDiv(classes * (classes - 1), 2) : classes);
}

void InferTreeRegressor(Inference &op) {
  const Table x = TableOf(op);
  RequireTreeFeatures(op, x.features);
  op.SetShape({x.examples, op.op().HasAttr("n_targets") ? PositiveAttr(op, "n_targets") : op.Fresh()});
}

void InferTreeEnsemble(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  CheckEquallyLong(op, EntriesOf(op, "leaf_targetids"), EntriesOf(op, "leaf_weights"));
  for (const std::string_view name : {"nodes_splits", "leaf_weights"})
    CheckDType("x", op.DType(0), EntriesOf(op, name));
  InferTreeRegressor(op);
}

void InferTreeClassifier(Inference &op) {
  const Table x = TableOf(op);
  RequireTreeFeatures(op, x.features);
  const Entries labels = Labels(op);
  SetClassified(op, x.examples, labels, labels.count);
}

void InferZipMap(Inference &op) {
  const Table x = TableOf(op);
  const Entries labels = Labels(op);
  op.Unify(x.features, labels.count, "x has {} scores, but there are {} labels", x.features, labels.count);
  op.SetResult(std::make_shared<abstract::AbstractMapSequence>(labels.dtype, kNumberTypeFloat32, x.examples));
}

void InferCastMap(Inference &op) {
  MapOperand(op, {{kNumberTypeInt64, {kNumberTypeFloat32, kObjectTypeString}}});
  const std::string_view to = op.op().StringAttr("cast_to");
  op.SetDType(0, to == "TO_FLOAT" ? kNumberTypeFloat32 : to == "TO_INT64" ? kNumberTypeInt64 : kObjectTypeString);
  op.SetShape({1, op.op().StringAttr("map_form") == "SPARSE" ? PositiveAttr(op, "max_map") : op.Fresh()});
}

void InferDictVectorizer(Inference &op) {
  const Entries vocabulary = OneOf(op, "vocabulary", {"int64_vocabulary", "string_vocabulary"});
  const abstract::AbstractMap *map =
    MapOperand(op, {{kNumberTypeInt64, {kNumberTypeFloat32, kNumberTypeFloat64, kObjectTypeString}},
                    {kObjectTypeString, {kNumberTypeFloat32, kNumberTypeFloat64, kNumberTypeInt64}}});
  if (map != nullptr) {
    CheckDType("the keys of x", map->key(), vocabulary);
    op.SetDType(0, map->dtype());
  }
  // The specification speaks of one axis, but converters and ONNX Runtime agree on a row of a table.
  op.SetShape({1, vocabulary.count});
}

}  // namespace mindspore::ops
