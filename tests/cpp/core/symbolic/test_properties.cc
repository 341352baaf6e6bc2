// Random formulas and conditions against the reference evaluator.
// `--gtest_random_seed=N` sets the first seed, and `--gtest_repeat=N` goes on to further ones.

#include <gmock/gmock.h>

#include <regex>

#include "core/symbolic/reference.h"
#include "symbolic/facts.h"
#include "symbolic/parse.h"

namespace mindspore::symbolic::reference {
namespace {

struct Sample {
  Point point;
  Bindings bindings;
};
using Samples = std::vector<const Sample *>;

std::string Text(const Sample &sample) { return " at " + testing::PrintToString(sample.point); }

bool Contains(Interval range, Wide value) { return range.Contains(static_cast<int64_t>(value)); }

/// The symbols, sizes to try for them, and the formulas of one seed.
struct World {
  explicit World(uint64_t seed) : random(seed) {
    // The last symbol is sometimes a value, which may be negative, or has declared bounds, or depends on data.
    const Interval last = std::array<Interval, 4>{Context::kAnySize, Context::kAnySize, {}, {1, 6}}[random.Below(4)];
    symbols = {context->Symbol("a"), context->Symbol("b"),
               random.Below(4) == 0 ? context->Fresh(last) : context->Symbol("c", last)};
    for (int i = 0; i < 64; ++i) {
      Point point = random.NextPoint();
      point[2] = std::clamp(point[2] - (last.has_lower() ? 0 : 2), last.lo, last.hi);
      samples.push_back({point, {{"a", point[0]}, {"b", point[1]}, {symbols[2].ToString(), point[2]}}});
    }
    for (const Sample &sample : samples) all.push_back(&sample);
  }

  /// Nothing if it overflows or divides by a static zero, which the library reports by throwing.
  template <typename T>
  auto Build(const T &description) const -> std::optional<decltype(description.Build(Symbols()))> {
    try {
      return description.Build(symbols);
    } catch (const ValueError &) {
      return std::nullopt;
    }
  }

  std::optional<Dim> Parse(const std::string &text) const {
    return ParseDim(text, [this](std::string_view name) { return context->FindSymbol(name); });
  }

  /// A formula that grew too long is a further fresh symbol, and has no value.
  bool IsOpaque(Dim dim) const {
    return std::ranges::any_of(dim.Symbols(), [this](Dim symbol) { return std::ranges::count(symbols, symbol) == 0; });
  }

  /// With huge numbers a term may overflow where the whole does not.
  void ExpectValue(Dim dim, const Formula &formula, const Samples &where) const {
    for (const Sample *sample : IsOpaque(dim) ? Samples() : where) {
      const Number expected = formula.At(sample->point);
      const std::optional<int64_t> actual = dim.Evaluate(sample->bindings);
      if (!expected || (!actual && (random.huge() || std::ranges::max(sample->point) > 8))) continue;
      ASSERT_EQ(actual, static_cast<int64_t>(*expected)) << formula.Text() << " as " << dim.ToString() << Text(*sample);
    }
  }

  Generator random;
  ContextPtr context = Context::Create();
  Symbols symbols;
  std::vector<Sample> samples;
  Samples all;
};

void ExpectRange(Interval range, const Formula &formula, const Samples &where) {
  for (const Sample *sample : where) {
    const Number value = formula.At(sample->point);
    ASSERT_TRUE(!value || Contains(range, *value))
      << formula.Text() << " leaves [" << range.lo << ", " << range.hi << "]" << Text(*sample);
  }
}

template <typename Property>
void ForSeeds(uint64_t count, Property property) {
  static uint64_t next_seed = GTEST_FLAG_GET(random_seed);
  for (const uint64_t end = next_seed + count; next_seed < end && !testing::Test::HasFailure(); ++next_seed) {
    SCOPED_TRACE("seed " + std::to_string(next_seed));
    World world(next_seed);
    EXPECT_NO_THROW(property(world));
  }
}

template <typename Property>
void ForFormulas(uint64_t seeds, Property property) {
  ForSeeds(seeds, [&](World &world) {
    for (int64_t depth = 1; depth <= 5; ++depth) {
      const Formula formula = world.random.NextFormula(depth);
      if (const std::optional<Dim> dim = world.Build(formula)) property(world, formula, *dim);
    }
  });
}

TEST(SymbolicProperty, NormalFormKeepsTheValueWithinItsBounds) {
  ForFormulas(800, [](World &world, const Formula &formula, Dim dim) {
    world.ExpectValue(dim, formula, world.all);
    ExpectRange(dim.range(), formula, world.all);
  });
}

TEST(SymbolicProperty, TextReadsBackWithTheSameValue) {
  ForFormulas(500, [](World &world, const Formula &formula, Dim dim) {
    const std::optional<Dim> read = world.Parse(dim.ToString());
    ASSERT_TRUE(read || world.random.huge()) << dim.ToString();
    if (read) world.ExpectValue(*read, formula, world.all);
  });
}

TEST(SymbolicProperty, ImportKeepsTheValue) {
  ForFormulas(300, [](World &world, const Formula &formula, Dim dim) {
    if (world.random.huge()) return;
    // Another order of the symbols gives another normal form.
    const ContextPtr other = Context::Create();
    for (const size_t i : {2, 1, 0}) other->Import(world.symbols[i]);
    world.ExpectValue(world.context->Import(other->Import(dim)), formula, world.all);
  });
}

TEST(SymbolicProperty, ConditionsPrintWhatTheyMean) {
  const std::regex comparison("(.*?) (==|!=|>=|<=) (.*?)( or |$)");
  ForSeeds(500, [&](World &world) {
    const Claim claim = world.random.NextClaim();
    const std::optional<Condition> condition = world.Build(claim);
    if (!condition || condition->depends_on_data() || world.random.huge()) return;
    const std::string text = condition->ToString();
    Condition read;
    for (std::sregex_iterator part(text.begin(), text.end(), comparison), end; part != end; ++part) {
      const auto compare = part->str(2) == "==" ? Eq : part->str(2) == "!=" ? Ne : part->str(2) == ">=" ? Ge : Le;
      read = read || compare(world.Parse(part->str(1)).value(), world.Parse(part->str(3)).value());
    }
    for (const Sample &sample : world.samples) {
      const std::optional<bool> expected = claim.At(sample.point);
      ASSERT_TRUE(!expected || read.Evaluate(sample.bindings) != !*expected) << text << Text(sample);
    }
  });
}

/// Facts, and beside them the samples that they must allow.
struct Scope {
  /// Requires a random condition, which mostly leaves some sample valid.
  void RequireAnother(World &world) {
    Claim claim = world.random.NextClaim();
    if (!valid.empty() && world.random.Below(2) == 0) claim.MakeTightAt(valid[0]->point);
    const auto holds = [&](const Sample *sample) { return claim.At(sample->point) == true; };
    while (std::ranges::none_of(valid, holds) && world.random.Below(8) != 0) claim = world.random.NextClaim();
    const std::optional<Condition> condition = world.Build(claim);
    if (!condition) return;
    history += "\nrequire " + condition->ToString();
    if (!facts.Require(*condition)) {
      const auto witness = std::ranges::find_if(valid, holds);
      ASSERT_EQ(witness, valid.end()) << history << "\nis refused, but holds" << Text(**witness);
      history += " (refused)";
      return;
    }
    exact &= !condition->depends_on_data();
    std::erase_if(valid, std::not_fn(holds));
    std::erase_if(defined, [&](const Sample *sample) { return !claim.At(sample->point); });
  }

  void ExpectSoundAnswers(World &world) const {
    SCOPED_TRACE(history);
    const Formula formula = world.random.NextFormula(1 + world.random.Below(3));
    if (const std::optional<Dim> dim = world.Build(formula)) {
      const Dim simple = facts.Simplify(*dim);
      EXPECT_TRUE(dim->depends_on_data() || !exact || !simple.depends_on_data()) << dim->ToString();
      world.ExpectValue(simple, formula, valid);
      ExpectRange(facts.Range(*dim), formula, valid);
    }
    const Claim claim = world.random.NextClaim();
    const std::optional<Condition> condition = world.Build(claim);
    const Truth truth = condition ? facts.Prove(*condition) : Truth::kUnknown;
    for (const Sample *sample : truth == Truth::kUnknown ? Samples() : valid) {
      ASSERT_NE(claim.At(sample->point), truth == Truth::kFalse) << condition->ToString() << Text(*sample);
    }
  }

  void ExpectEquivalent(const World &world, const std::vector<Requirement> &requirements) const {
    std::string text = history;
    for (const Requirement &requirement : requirements) text += "\ngives " + requirement.condition.ToString();
    for (const Sample *sample : defined) {
      const auto gives = [&](std::optional<bool> answer) {
        return std::ranges::any_of(requirements, [&](const Requirement &requirement) {
          return requirement.condition.Evaluate(sample->bindings) == answer;
        });
      };
      if (std::ranges::find(valid, sample) != valid.end()) {
        ASSERT_FALSE(gives(false)) << text << "\nwhich excludes the sizes" << Text(*sample);
      } else if (exact && !world.random.huge()) {
        ASSERT_TRUE(gives(false) || gives(std::nullopt)) << text << "\nwhich admits the sizes" << Text(*sample);
      }
    }
  }

  Facts facts;
  Samples valid;
  /// Where no condition divides by zero or broadcasts sizes that differ.
  Samples defined = valid;
  std::string history;
  bool exact = true;
};

TEST(SymbolicProperty, AnswersHoldForAllSizesThatMeetTheRequirements) {
  ForSeeds(500, [](World &world) {
    Scope scope{.valid = world.all};
    for (int i = 0; i < 6; ++i) {
      scope.ExpectSoundAnswers(world);
      scope.RequireAnother(world);
    }
  });
}

TEST(SymbolicProperty, SolvedAndRecordedRequirementsSayWhatWasRequired) {
  ForSeeds(800, [](World &world) {
    Scope scope{.valid = world.all};
    for (int64_t count = 1 + world.random.Below(6); count > 0; --count) scope.RequireAnother(world);
    scope.ExpectEquivalent(world, scope.facts.recorded());
    scope.ExpectEquivalent(world, scope.facts.Solved());
    if (scope.facts.Settle()) {
      ASSERT_THAT(scope.valid, testing::IsEmpty()) << scope.history;
    } else {
      scope.ExpectEquivalent(world, scope.facts.Solved());
      scope.ExpectSoundAnswers(world);
    }
  });
}

TEST(SymbolicProperty, BranchesKeepWhatTheyLearnToThemselves) {
  ForSeeds(200, [](World &world) {
    Scope outer{.valid = world.all};
    for (int i = 0; i < 2; ++i) {
      outer.RequireAnother(world);
      Scope inner{outer.facts.Branch(), outer.valid, outer.defined, outer.history + "\nbranch", outer.exact};
      for (int k = 0; k < 2; ++k) {
        inner.RequireAnother(world);
        inner.ExpectSoundAnswers(world);
        outer.ExpectSoundAnswers(world);
      }
    }
    outer.ExpectEquivalent(world, outer.facts.Solved());
  });
}

}  // namespace
}  // namespace mindspore::symbolic::reference
