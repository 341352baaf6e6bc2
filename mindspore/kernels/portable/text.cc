#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <locale>
#include <map>

#include "kernels/copy.h"
#include "kernels/loop_nest.h"
#include "kernels/portable/families.h"
#include "kernels/strings.h"
#include "utils/text.h"

namespace mindspore::kernels {
namespace {

/// On one thread, which is the one that can keep new strings.
template <typename Result, typename Combine>
void CombinePairs(const Call &call, Combine combine) {
  ForEachRow({&call.Out(), &call.In(0), &call.In(1)}, nullptr, [&](const Row &row) {
    for (int64_t i = 0; i < row.length; ++i) {
      row.at<Result>(0, i) = combine(TextOf(row.at<StringElement>(1, i)), TextOf(row.at<StringElement>(2, i)));
    }
  });
}

void EqualStrings(const Call &call) { CombinePairs<bool>(call, std::equal_to()); }

void ConcatStrings(const Call &call) {
  CombinePairs<StringElement>(
    call, [](std::string_view x, std::string_view y) { return StringScope::Keep(std::string(x).append(y)); });
}

std::string StringOr(const Call &call, std::string_view name) {
  return call.op().HasAttr(name) ? call.Attr<std::string>(name) : "";
}

class Cutter {
 public:
  explicit Cutter(const Call &call)
      : delimiter_(StringOr(call, "delimiter")),
        max_cuts_(call.op().HasAttr("maxsplit") ? call.Attr<int64_t>("maxsplit") : -1) {}

  std::vector<std::string_view> Parts(std::string_view text) const {
    constexpr std::string_view kSpaces = " \t\n\v\f\r";
    std::vector<std::string_view> parts;
    const bool at_spaces = delimiter_.empty();
    if (at_spaces) {
      text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
      if (text.empty()) return parts;
      text.remove_prefix(text.find_first_not_of(kSpaces));
    }
    while (std::ssize(parts) != max_cuts_) {
      const size_t cut = at_spaces ? text.find_first_of(kSpaces) : text.find(delimiter_);
      if (cut == std::string_view::npos) break;
      parts.push_back(text.substr(0, cut));
      text.remove_prefix(at_spaces ? text.find_first_not_of(kSpaces, cut) : cut + delimiter_.size());
    }
    parts.push_back(text);
    return parts;
  }

 private:
  std::string delimiter_;
  /// Negative for any number.
  int64_t max_cuts_;
};

void SplitSizes(const Call &call, Extents &shape) {
  const Cutter cutter(call);
  shape.back() = 0;
  for (const StringElement element : StringsIn(call.In(0))) {
    shape.back() = std::max<int64_t>(shape.back(), std::ssize(cutter.Parts(TextOf(element))));
  }
}

void SplitStrings(const Call &call) {
  const Cutter cutter(call);
  const int64_t width = call.Out().shape().back();
  std::ranges::fill(StringsIn(call.Out()), nullptr);
  for (int64_t i = 0; i < call.In(0).size(); ++i) {
    const std::vector<std::string_view> parts = cutter.Parts(TextOf(StringsIn(call.In(0))[i]));
    std::ranges::transform(parts, call.Out().data<StringElement>() + i * width,
                           [](std::string_view part) { return StringScope::Keep(std::string(part)); });
    call.Out(1).data<int64_t>()[i] = std::ssize(parts);
  }
}

/// By Unicode's mapping of single characters, whatever the locale of the process.
std::string InCase(std::string_view text, bool upper) {
  static const std::locale kUnicode("C.UTF-8");
  const auto &codec = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(kUnicode);
  std::mbstate_t state{};
  std::wstring wide(text.size(), 0);
  const char *read = nullptr;
  wchar_t *end = nullptr;
  if (codec.in(state, text.begin(), text.end(), read, wide.data(), wide.data() + wide.size(), end) !=
        std::codecvt_base::ok ||
      std::mbsinit(&state) == 0) {
    throw ValueError("a string is not valid UTF-8");
  }
  const auto &letters = std::use_facet<std::ctype<wchar_t>>(kUnicode);
  upper ? letters.toupper(wide.data(), end) : letters.tolower(wide.data(), end);
  std::string changed((end - wide.data()) * codec.max_length(), 0);
  const wchar_t *encoded = nullptr;
  char *written = changed.data();
  codec.out(state, wide.data(), end, encoded, changed.data(), changed.data() + changed.size(), written);
  changed.resize(written - changed.data());
  return changed;
}

std::vector<StringElement> WithoutStopWords(const Call &call) {
  const std::string locale = call.op().HasAttr("locale") ? call.Attr<std::string>("locale") : "";
  const std::string language = locale.substr(0, locale.find_first_of("_-."));
  if (language == "tr" || language == "az") throw ValueError("the locale has rules of its own for the case of i");
  const bool exactly = call.Attr<bool>("is_case_sensitive");
  const auto key = [exactly](std::string_view word) { return exactly ? std::string(word) : InCase(word, false); };
  absl::flat_hash_set<std::string> stop_words;
  if (call.op().HasAttr("stopwords")) {
    for (const std::string &word : call.Attr<std::vector<std::string>>("stopwords")) stop_words.insert(key(word));
  }
  std::vector<StringElement> kept;
  std::ranges::copy_if(StringsIn(call.In(0)), std::back_inserter(kept), [&](StringElement word) {
    return stop_words.empty() || !stop_words.contains(key(TextOf(word)));
  });
  if (kept.empty()) kept.push_back(nullptr);
  return kept;
}

void NormalizedSizes(const Call &call, Extents &shape) { shape.back() = std::ssize(WithoutStopWords(call)); }

void Normalize(const Call &call) {
  const std::string action = call.Attr<std::string>("case_change_action");
  std::ranges::transform(WithoutStopWords(call), call.Out().data<StringElement>(), [&](StringElement word) {
    return action == "NONE" || word == nullptr ? word : StringScope::Keep(InCase(*word, action == "UPPER"));
  });
}

/// Finds the pool's n-grams in a trie over the numbers of their tokens.
class TfIdfKernel final : public Kernel {
 public:
  explicit TfIdfKernel(Call given)
      : Kernel(std::move(given)), places_(call().Attr<std::vector<int64_t>>("ngram_indexes")) {
    std::vector<int64_t> pool;
    if (call().op().HasAttr("pool_strings")) {
      for (const std::string &word : call().Attr<std::vector<std::string>>("pool_strings")) {
        pool.push_back(words_.try_emplace(word, std::ssize(words_)).first->second);
      }
    } else {
      pool = call().Attr<std::vector<int64_t>>("pool_int64s");
    }
    std::vector<int64_t> bounds = call().Attr<std::vector<int64_t>>("ngram_counts");
    bounds.push_back(std::ssize(pool));
    for (int64_t length = 1, count = 0; length < std::ssize(bounds); ++length) {
      const int64_t end = std::min(bounds[length], bounds.back());
      for (int64_t start = bounds[length - 1]; start >= 0 && start <= end - length; start += length) {
        Add(std::span(pool).subspan(start, length), count++);
      }
    }
    if (call().op().HasAttr("weights") && call().Attr<std::string>("mode") != "TF") {
      weights_ = call().Attr<std::vector<float>>("weights");
    }
  }

 private:
  static constexpr int64_t kNone = -1;

  void Add(std::span<const int64_t> tokens, int64_t ngram) {
    size_t node = 0;
    for (const int64_t token : tokens) {
      node = children_.try_emplace({node, token}, ngram_at_.size()).first->second;
      if (node == ngram_at_.size()) ngram_at_.push_back(kNone);
    }
    if (ngram_at_[node] == kNone) ngram_at_[node] = ngram;
  }

  std::vector<int64_t> Tokens() const {
    if (call().In(0).dtype() != kObjectTypeString) return call().In(0).ToVector<int64_t>();
    const Array words = Duplicate(call().In(0));
    std::vector<int64_t> tokens;
    tokens.reserve(words.size());
    for (const StringElement word : StringsIn(words)) {
      const auto found = words_.find(std::string(TextOf(word)));
      tokens.push_back(found != words_.end() ? found->second : kNone);
    }
    return tokens;
  }

  /// How often each n-gram of the pool occurs, for those that do.
  std::map<int64_t, int64_t> Count(std::span<const int64_t> row) const {
    const auto shortest = call().Attr<int64_t>("min_gram_length");
    const auto longest = call().Attr<int64_t>("max_gram_length");
    const int64_t size = std::ssize(row);
    const int64_t max_skip = longest == 1 ? 0 : std::min(call().Attr<int64_t>("max_skip_count"), size);
    std::map<int64_t, int64_t> counts;
    for (int64_t skip = 0; skip <= max_skip; ++skip) {
      for (int64_t start = 0; start < size; ++start) {
        size_t node = 0;
        for (int64_t length = 1, at = start; length <= longest && at < size; ++length, at += skip + 1) {
          const auto child = children_.find(std::pair(node, row[at]));
          if (child == children_.end()) break;
          node = child->second;
          // A single token is the same at every skip.
          if (ngram_at_[node] != kNone && length >= shortest && (length > 1 || skip == 0)) ++counts[ngram_at_[node]];
        }
      }
    }
    return counts;
  }

  void Run() const override {
    const std::vector<int64_t> tokens = Tokens();
    const Array &out = call().Out();
    const int64_t length = call().In(0).shape().back();
    const bool only_presence = call().Attr<std::string>("mode") == "IDF";
    Fill(out, 0);
    for (int64_t row = 0; row * length < std::ssize(tokens); ++row) {
      for (const auto &[ngram, count] : Count(std::span(tokens).subspan(row * length, length))) {
        float &score = out.data<float>()[row * out.strides()[0] + places_[ngram] * out.strides().back()];
        const float weight = weights_.empty() ? 1 : weights_[ngram];
        score = only_presence ? weight : score + weight * static_cast<float>(count);
      }
    }
  }

  std::vector<int64_t> places_;
  std::vector<float> weights_;
  absl::flat_hash_map<std::string, int64_t> words_;
  absl::flat_hash_map<std::pair<size_t, int64_t>, size_t> children_;
  /// For each node of the trie, the position among the pool's n-grams of the one that ends there.
  std::vector<int64_t> ngram_at_ = {kNone};
};

std::unique_ptr<Kernel> MakeTfIdf(Call call) { return std::make_unique<TfIdfKernel>(std::move(call)); }

}  // namespace

KernelDefs TextKernels() {
  return {
    IF_KEPT(Portable, "Equal", kStringType, StridedKernel(EqualStrings)),
    IF_KEPT(Portable, "onnx.StringConcat", kStringType, StridedKernel(ConcatStrings)),
    IF_KEPT(Portable, "onnx.StringSplit", kStringType, DenseKernel(SplitStrings, SplitSizes)),
    IF_KEPT(Portable, "onnx.StringNormalizer", kStringType, DenseKernel(Normalize, NormalizedSizes)),
    IF_KEPT(Portable, "onnx.TfIdfVectorizer", TypeSet::All(), MakeTfIdf),
  };
}

}  // namespace mindspore::kernels
