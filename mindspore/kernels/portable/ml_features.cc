// The ops of classical machine learning that prepare features.

#include <absl/container/flat_hash_map.h>

#include <cstring>
#include <numeric>

#include "kernels/copy.h"
#include "kernels/portable/ml_kernel.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

using ml::EntriesOf, ml::NumbersOf, ml::TableKernel;

template <typename Visit>
void VisitFeatures(TypeId dtype, Visit &&visit) {
  VisitAmong<float, double, int32_t, int64_t>(dtype, visit);
}

int64_t FeaturesOf(const Array &x) { return x.rank() == 0 ? 1 : x.shape().back(); }

/// Calls `visit(element, feature)` with the positions of each.
template <typename Visit>
void ForEachFeature(const Call &call, const Array &x, Visit visit) {
  const int64_t features = FeaturesOf(x);
  if (features == 0) return;
  ParallelFor(call.splitter(), x.size() / features, features, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t feature = 0; feature < features; ++feature) visit(row * features + feature, feature);
    }
  });
}

/// 0 for an attribute with one entry for all features, and 1 for one with an entry for each.
int64_t StrideOver(const Array &x, std::string_view name, int64_t count) {
  if (count == 1 || count == FeaturesOf(x)) return static_cast<int64_t>(count != 1);
  throw ValueError(fmt::format("x has {} features, but the attribute {} has {} entries", FeaturesOf(x), name, count));
}

void Binarize(const Call &call) {
  const double threshold = call.Attr<float>("threshold");
  VisitFeatures(call.In(0).dtype(), [&]<typename T> {
    const std::span x(call.In(0).data<T>(), call.In(0).size());
    std::ranges::transform(x, call.Out().data<T>(), [=](T value) { return static_cast<T>(value > threshold); });
  });
}

class ImputerKernel final : public TableKernel {
 public:
  explicit ImputerKernel(const Call &given)
      : TableKernel(given, given.In(0).dtype()),
        on_floats_(kWideFloatTypes.contains(given.In(0).dtype())),
        name_(on_floats_ ? "imputed_value_floats" : "imputed_value_int64s") {
    const Array listed = EntriesOf(given, {name_});
    if (listed.size() == 0) {
      throw ValueError(fmt::format("x is {}, so it needs the attribute {}", DTypeName(given.In(0).dtype()), name_));
    }
    imputed_ = Array::Empty(given.In(0).dtype(), listed.shape());
    Copy(listed, imputed_);
  }

 private:
  void Compute(const Array &x, const Array &y) const override {
    const int64_t stride = StrideOver(x, name_, imputed_.size());
    VisitFeatures(x.dtype(), [&]<typename T> {
      using Missing = std::conditional_t<std::floating_point<T>, float, int64_t>;
      const auto missing = call().Attr<Missing>(on_floats_ ? "replaced_value_float" : "replaced_value_int64");
      ForEachFeature(call(), x, [&](int64_t i, int64_t feature) {
        const T value = x.data<T>()[i];
        const bool is_missing = IsNan(missing) ? IsNan(value) : value == missing;
        y.data<T>()[i] = is_missing ? imputed_.data<T>()[feature * stride] : value;
      });
    });
  }

  bool on_floats_;
  std::string_view name_;
  Array imputed_;
};

/// Integers are features in float32, as they are for the libraries that train these models.
TypeId FloatFor(const Call &call) {
  return call.In(0).dtype() == kNumberTypeFloat64 ? kNumberTypeFloat64 : kNumberTypeFloat32;
}

class ScalerKernel final : public TableKernel {
 public:
  explicit ScalerKernel(const Call &given)
      : TableKernel(given, FloatFor(given)),
        offset_(NumbersOf<float>(given, {"offset"})),
        scale_(NumbersOf<float>(given, {"scale"})) {
    if (offset_.empty()) offset_ = {0};
    if (scale_.empty()) scale_ = {1};
  }

 private:
  void Compute(const Array &x, const Array &y) const override {
    const int64_t offset_stride = StrideOver(x, "offset", std::ssize(offset_));
    const int64_t scale_stride = StrideOver(x, "scale", std::ssize(scale_));
    VisitFloat(x.dtype(), [&]<typename T> {
      ForEachFeature(call(), x, [&](int64_t i, int64_t feature) {
        y.data<float>()[i] = (x.data<T>()[i] - offset_[feature * offset_stride]) * scale_[feature * scale_stride];
      });
    });
  }

  std::vector<float> offset_;
  std::vector<float> scale_;
};

template <typename T>
double NormOf(std::span<const T> row, std::string_view kind) {
  const auto fold = [row](double start, auto step) { return std::accumulate(row.begin(), row.end(), start, step); };
  if (kind == "L1") return fold(0, [](double total, double x) { return total + std::abs(x); });
  if (kind == "L2") return std::sqrt(fold(0, [](double total, double x) { return total + x * x; }));
  return fold(std::numeric_limits<double>::lowest(), [](double highest, double x) { return std::max(highest, x); });
}

void NormalizeRows(const Call &call) {
  const Array &x = call.In(0);
  const int64_t features = FeaturesOf(x);
  const std::string_view kind = call.op().StringAttr("norm");
  VisitFeatures(x.dtype(), [&]<typename T> {
    ParallelFor(call.splitter(), x.size() / features, features, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin * features; i < end * features; i += features) {
        const std::span<const T> row(x.data<T>() + i, features);
        const double norm = NormOf(row, kind);
        std::ranges::transform(row, call.Out().data<float>() + i,
                               [divisor = norm == 0 ? 1 : norm](T value) { return value / divisor; });
      }
    });
  });
}

void JoinFeatures(const Call &call) {
  const Array &out = call.Out();
  const int64_t examples = out.shape()[0];
  const IntSpan widths = ml::IntsOf(call, "inputdimensions");
  Fill(out, 0);
  for (int64_t i = 0, start = 0; i < std::ssize(call.inputs); ++i) {
    const int64_t given = call.In(i).size() / examples;
    const int64_t width = widths.empty() ? given : widths[i];
    const int64_t used = std::min(given, width);
    if (used > 0) Copy(call.In(i).Reshaped(Extents{examples, given}).Sliced(1, 0, used), out.Sliced(1, start, used));
    start += width;
  }
}

void ExtractFeatures(const Call &call) {
  const Array &x = call.In(0);
  const int64_t features = FeaturesOf(x);
  const std::span indices(call.In(1).data<int64_t>(), call.In(1).size());
  for (const int64_t index : indices) {
    if (index >= 0 && index < features) continue;
    throw ValueError(fmt::format("the index {} is out of range for {} features", index, features));
  }
  const auto extract = [&]<size_t kBytes> {
    std::byte *out = call.Out().bytes();
    for (int64_t start = 0; start < x.size(); start += features) {
      for (const int64_t index : indices) {
        std::memcpy(std::exchange(out, out + kBytes), x.bytes() + (start + index) * kBytes, kBytes);
      }
    }
  };
  x.item_size() == 4 ? extract.operator()<4>() : extract.operator()<8>();
}

/// Finds strings or numbers in a list. NaN matches NaN, and of equal keys the last counts.
class KeyIndex {
 public:
  explicit KeyIndex(const Array &keys) : count_(keys.size()) {
    if (count_ == 0) return;
    ForEachKey(keys, [this](int64_t i, auto key) {
      if constexpr (std::same_as<decltype(key), int64_t>) {
        numbers_[key] = i;
      } else {
        strings_[std::string(key)] = i;
      }
    });
  }

  /// For each element its position in the list, or the length of that.
  std::span<int64_t> Find(const Call &call, const Array &x) const {
    const std::span<int64_t> positions = call.Scratch<int64_t>(x.size());
    const auto find = [this](const auto &table, auto key) {
      const auto found = table.find(key);
      return found != table.end() ? found->second : count_;
    };
    ForEachKey(x, [&](int64_t i, auto key) {
      if constexpr (std::same_as<decltype(key), int64_t>) {
        positions[i] = find(numbers_, key);
      } else {
        positions[i] = find(strings_, absl::string_view(key.data(), key.size()));
      }
    });
    return positions;
  }

 private:
  static int64_t BitsOf(double key) {
    return std::bit_cast<int64_t>(std::isnan(key) ? std::numeric_limits<double>::quiet_NaN() : key == 0 ? 0 : key);
  }

  template <typename Visit>
  static void ForEachKey(const Array &keys, Visit visit) {
    if (keys.dtype() == kObjectTypeString) {
      for (int64_t i = 0; i < keys.size(); ++i) visit(i, TextOf(StringsIn(keys)[i]));
      return;
    }
    VisitAmong<float, double, int16_t, int32_t, int64_t>(keys.dtype(), [&]<typename T> {
      for (int64_t i = 0; i < keys.size(); ++i) {
        const T key = keys.data<T>()[i];
        visit(i, std::floating_point<T> ? BitsOf(static_cast<double>(key)) : static_cast<int64_t>(key));
      }
    });
  }

  int64_t count_;
  absl::flat_hash_map<std::string, int64_t> strings_;
  absl::flat_hash_map<int64_t, int64_t> numbers_;
};

bool TakesStrings(const Call &call) { return call.In(0).dtype() == kObjectTypeString; }

class OneHotKernel final : public TableKernel {
 public:
  explicit OneHotKernel(const Call &given) : TableKernel(given, given.In(0).dtype()), index_(CategoriesOf(given)) {}

 private:
  static Array CategoriesOf(const Call &call) {
    const std::string_view name = TakesStrings(call) ? "cats_strings" : "cats_int64s";
    Array categories = EntriesOf(call, {name});
    if (categories.size() == EntriesOf(call, {"cats_strings", "cats_int64s"}).size()) return categories;
    throw TypeError(fmt::format("x is {}, so it needs the attribute {}", DTypeName(call.In(0).dtype()), name));
  }

  /// Floats are truncated, and one that no integer holds is in no category.
  std::span<int64_t> Find(const Array &x, int64_t none) const {
    if (!kWideFloatTypes.contains(x.dtype())) return index_.Find(call(), x);
    const Array whole = call().environment->Scratch(kNumberTypeInt64, x.shape());
    Copy(x, whole);
    const std::span<int64_t> positions = index_.Find(call(), whole);
    VisitFloat(x.dtype(), [&]<typename T> {
      for (int64_t i = 0; i < x.size(); ++i) positions[i] = std::abs(x.data<T>()[i]) < 0x1p63 ? positions[i] : none;
    });
    return positions;
  }

  void Compute(const Array &x, const Array &y) const override {
    const int64_t categories = y.shape().back();
    const bool allows_others = call().Attr<bool>("zeros");
    std::fill_n(y.data<float>(), y.size(), 0.0F);
    for (int64_t i = 0; const int64_t position : Find(x, categories)) {
      if (position < categories) {
        y.data<float>()[i * categories + position] = 1;
      } else if (!allows_others) {
        throw ValueError(fmt::format("element {} of x is in no category, and the attribute zeros is 0", i));
      }
      ++i;
    }
  }

  KeyIndex index_;
};

/// The values, and after them the one for any other key.
Array WithDefault(const Call &call, const Array &values, TypeId dtype) {
  Array fallback = EntriesOf(call, {"default_tensor"});
  if (fallback.dtype() == kTypeUnknown) {
    fallback = dtype == kObjectTypeString        ? StringArray(Extents{1}, {call.Attr<std::string>("default_string")})
               : kWideFloatTypes.contains(dtype) ? Array::Of<float>({1}, {call.Attr<float>("default_float")})
                                                 : Array::Of<int64_t>({1}, {call.Attr<int64_t>("default_int64")});
  } else if (fallback.dtype() != dtype || fallback.size() != 1) {
    throw TypeError(fmt::format("the attribute default_tensor must be {}[1], but is {}", DTypeName(dtype), fallback));
  }
  const Array all = Array::Empty(dtype, {values.size() + 1});
  if (values.size() > 0) Copy(values, all.Sliced(0, 0, values.size()));
  Copy(fallback, all.Sliced(0, values.size(), 1));
  return WithOwnStrings(all);
}

class MappingKernel final : public TableKernel {
 public:
  MappingKernel(const Call &given, const Array &keys, const Array &values, TypeId result)
      : TableKernel(given, given.In(0).dtype()), index_(keys), values_(WithDefault(given, values, result)) {
    ml::RequireCount("with the values", values.size(), keys.size());
  }

 private:
  void Compute(const Array &x, const Array &y) const override { ml::WriteEntries(values_, index_.Find(call(), x), y); }

  KeyIndex index_;
  Array values_;
};

std::unique_ptr<Kernel> MakeTwoWayMapping(const Call &call, const Array &strings, const Array &numbers) {
  return TakesStrings(call) ? std::make_unique<MappingKernel>(call, strings, numbers, kNumberTypeInt64)
                            : std::make_unique<MappingKernel>(call, numbers, strings, kObjectTypeString);
}

std::unique_ptr<Kernel> MakeCategoryMapper(const Call &call) {
  return MakeTwoWayMapping(call, EntriesOf(call, {"cats_strings"}), EntriesOf(call, {"cats_int64s"}));
}

std::unique_ptr<Kernel> MakeLabelIndexer(const Call &call) {
  const Array classes = EntriesOf(call, {"classes_strings"});
  const Array places = Array::Empty(kNumberTypeInt64, classes.shape());
  std::iota(places.data<int64_t>(), places.data<int64_t>() + places.size(), 0);
  return MakeTwoWayMapping(call, classes, places);
}

std::unique_ptr<Kernel> MakeLabelEncoder(const Call &call) {
  const Array keys = EntriesOf(call, {"keys_tensor", "keys_strings", "keys_int64s", "keys_floats"});
  const Array values = EntriesOf(call, {"values_tensor", "values_strings", "values_int64s", "values_floats"});
  const TypeId result = call.Out().dtype() != kTypeUnknown ? call.Out().dtype() : values.dtype();
  return std::make_unique<MappingKernel>(call, keys, values, result);
}

}  // namespace

KernelDefs MlFeatureKernels() {
  const TypeSet all = TypeSet::All();
  return {
    IF_KEPT(Portable, "ml.Binarizer", all, DenseKernel(Binarize)),
    IF_KEPT(Portable, "ml.Imputer", all, ml::Make<ImputerKernel>),
    IF_KEPT(Portable, "ml.Scaler", all, ml::Make<ScalerKernel>),
    IF_KEPT(Portable, "ml.Normalizer", all, DenseKernel(NormalizeRows)),
    IF_KEPT(Portable, "ml.FeatureVectorizer", all, DenseKernel(JoinFeatures)),
    IF_KEPT(Portable, "ml.ArrayFeatureExtractor", all, DenseKernel(ExtractFeatures)),
    IF_KEPT(Portable, "ml.OneHotEncoder", all, ml::Make<OneHotKernel>),
    IF_KEPT(Portable, "ml.CategoryMapper", all, MakeCategoryMapper),
    IF_KEPT(Portable, "ml.LabelIndexer", all, MakeLabelIndexer),
    IF_KEPT(Portable, "ml.LabelEncoder", all, MakeLabelEncoder),
  };
}

}  // namespace mindspore::kernels
