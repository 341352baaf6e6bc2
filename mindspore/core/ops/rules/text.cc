#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// The number of n-grams in a pool of `size` tokens, where those of length `i + 1` begin at `starts[i]`.
int64_t CountNGrams(const Inference &op, const std::vector<int64_t> &starts, int64_t size) {
  int64_t count = 0;
  for (int64_t length = 1; length <= std::ssize(starts); ++length) {
    const int64_t start = starts[length - 1];
    const int64_t end = length < std::ssize(starts) ? starts[length] : size;
    op.Check(0 <= start && start <= end && end <= size && (end - start) % length == 0,
             "ngram_counts puts the {}-grams from {} to {}, which does not fit a pool of {}", length, start, end, size);
    count += (end - start) / length;
  }
  return count;
}

}  // namespace

void InferStringConcat(Inference &op) { op.SetShape(BroadcastShapes(op, op.Dims(0), op.Dims(1))); }

void InferStringSplit(Inference &op) {
  symbolic::Interval parts = symbolic::Context::kAnySize;
  const int64_t limit = op.op().HasAttr("maxsplit") ? op.Attr<int64_t>("maxsplit") : -1;
  if (0 <= limit && limit < parts.hi) parts.hi = limit + 1;
  DimVector dims = op.CopyDims(0);
  dims.push_back(Product(dims) == 0 ? Dim(0) : op.Fresh(parts));
  op.SetShape(std::move(dims));
  op.CopyShape(1, 0);
}

void InferStringNormalizer(Inference &op) {
  DimVector dims = op.CopyDims(0);
  op.Check(dims.size() == 1 || dims.size() == 2, "x must have rank 1 or 2, but has rank {}", dims.size());
  if (dims.size() == 2) dims[0] = op.Unify(dims[0], 1, "x must have one row, but has {}", dims[0]);
  const bool drops = op.op().HasAttr("stopwords") && !op.Attr<std::vector<std::string>>("stopwords").empty();
  dims.back() = Max(dims.back(), 1);
  if (drops && dims.back() != 1) {
    dims.back() = op.FreshUpTo(dims.back());
    op.facts().Assume(Ge(dims.back(), 1));
  }
  op.SetShape(std::move(dims));
}

void InferTfIdfVectorizer(Inference &op) {
  DimVector dims = op.CopyDims(0);
  op.Check(dims.size() == 1 || dims.size() == 2, "x must have rank 1 or 2, but has rank {}", dims.size());
  const int64_t shortest = PositiveAttr(op, "min_gram_length");
  const auto longest = op.Attr<int64_t>("max_gram_length");
  op.Check(shortest <= longest, "min_gram_length is {}, but max_gram_length only {}", shortest, longest);
  op.Check(op.Attr<int64_t>("max_skip_count") >= 0, "the attribute max_skip_count is negative");

  const bool of_strings = op.op().HasAttr("pool_strings");
  op.Check(of_strings != op.op().HasAttr("pool_int64s"), "needs either pool_strings or pool_int64s");
  if (op.DType(0) != kTypeUnknown && of_strings != (op.DType(0) == kObjectTypeString)) {
    throw TypeError(
      fmt::format("the pool holds {}, but x is {}", of_strings ? "strings" : "integers", DTypeName(op.DType(0))));
  }
  const int64_t pool = of_strings ? std::ssize(op.Attr<std::vector<std::string>>("pool_strings"))
                                  : std::ssize(op.Attr<std::vector<int64_t>>("pool_int64s"));
  const int64_t count = CountNGrams(op, op.Attr<std::vector<int64_t>>("ngram_counts"), pool);
  const auto places = op.Attr<std::vector<int64_t>>("ngram_indexes");
  op.Check(!places.empty() && std::ssize(places) >= count, "the pool holds {} n-grams, but ngram_indexes places {}",
           count, places.size());
  op.Check(std::ranges::min(places) >= 0, "ngram_indexes has the negative entry {}", std::ranges::min(places));
  const size_t weights = op.op().HasAttr("weights") ? op.Attr<std::vector<float>>("weights").size() : 0;
  op.Check(weights == 0 || weights == places.size(), "there are {} weights for {} n-grams", weights, places.size());
  dims.back() = Dim(std::ranges::max(places)) + 1;
  op.SetShape(std::move(dims));
}

void InferImageDecoder(Inference &op) {
  op.DimsOfRank(0, 1);
  op.SetShape({op.Fresh(), op.Fresh(), op.op().StringAttr("pixel_format") == "Grayscale" ? 1 : 3});
}

}  // namespace mindspore::ops
