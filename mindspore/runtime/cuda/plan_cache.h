#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtime/cuda/command.h"

namespace mindspore::runtime::cuda {

/// A library's plans by their descriptions. It is emptied when it is full, which takes ever new sizes.
template <typename Plan>
class PlanCache {
 public:
  /// `make` may give null.
  template <typename Make>
  std::shared_ptr<const Plan> Of(const Words &description, Make make) {
    constexpr size_t kMaxPlans = 4096;
    if (const auto found = plans_.find(description); found != plans_.end()) return found->second;
    if (plans_.size() == kMaxPlans) plans_.clear();
    std::shared_ptr<const Plan> plan = make();
    return plans_[description] = std::move(plan);
  }

 private:
  absl::flat_hash_map<Words, std::shared_ptr<const Plan>> plans_;
};

/// The largest power of two up to `most` that divides `bytes`.
inline int64_t AlignmentOf(int64_t bytes, int64_t most) { return (bytes | most) & -(bytes | most); }

}  // namespace mindspore::runtime::cuda
