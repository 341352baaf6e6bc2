#pragma once

// What the kernels of classical machine learning share. Each builds its tables from the attributes once.

#include <fmt/format.h>

#include <string_view>

#include "kernels/portable/families.h"
#include "kernels/strings.h"

namespace mindspore::kernels::ml {

/// The entries of the first of these lists or tensors that has any, in one axis. Without one its dtype is unknown.
Array EntriesOf(const Call &call, std::initializer_list<std::string_view> names);

/// The same as numbers.
template <typename T>
std::vector<T> NumbersOf(const Call &call, std::initializer_list<std::string_view> names) {
  const Array entries = EntriesOf(call, names);
  if (entries.dtype() == kObjectTypeString) throw TypeError(fmt::format("{} must hold numbers", *names.begin()));
  return entries.size() == 0 ? std::vector<T>() : entries.ToVector<T>();
}

/// Of a list or a tensor, which the op keeps alive. Empty if the attribute is not set.
IntSpan IntsOf(const Call &call, std::string_view name);

/// Throws ValueError unless the attribute has as many entries as are needed.
void RequireCount(std::string_view name, size_t count, size_t needed);

/// Writes the entries at `positions` over `out`, which is contiguous.
void WriteEntries(const Array &entries, std::span<const int64_t> positions, const Array &out);

/// A kernel of one operand, which it sees contiguous and in the dtype that it computes in.
class TableKernel : public Kernel {
 public:
  TableKernel(Call given, TypeId dtype) : Kernel(std::move(given)), dtype_(dtype) {}

 protected:
  /// `y` is the last result, contiguous and float32 for halves.
  virtual void Compute(const Array &x, const Array &y) const = 0;
  /// Gives a classifier its first result.
  void WriteLabels(const Array &labels, std::span<const int64_t> chosen) const;

 private:
  void Run() const final;

  TypeId dtype_;
};

template <typename K>
std::unique_ptr<Kernel> Make(const Call &call) {
  return std::make_unique<K>(call);
}

/// In the order of TreeEnsemble's numbers for them.
enum class Transform : uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

Transform TransformOf(const Call &call);
/// Whether the scores before it are log odds.
inline bool TakesLogits(Transform transform) {
  return transform != Transform::kNone && transform != Transform::kProbit;
}
void Apply(Transform transform, std::span<double> scores);
/// The first of the classes that score highest after the transform, from the scores before it.
int64_t TopClass(Transform transform, std::span<const double> scores);
double Logistic(double x);

}  // namespace mindspore::kernels::ml
