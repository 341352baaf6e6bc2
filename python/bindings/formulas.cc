#include "formulas.h"

#include <pybind11/stl.h>

#include "abstract/type_spec.h"
#include "symbolic/conflict.h"
#include "symbolic/context.h"
#include "symbolic/parse.h"

namespace mindspore {
namespace {

template <Dim (*kCombine)(Dim, Dim)>
py::object Combined(py::handle a, py::handle b) {
  return ToPython(kCombine(ToDim(a), ToDim(b)));
}

py::tuple ParseType(std::string_view spec, const py::function &named, const py::function &unnamed) {
  const auto type = abstract::ParseTypeSpec(
    spec, [&](std::string_view name) { return ToDim(named(name)); }, [&](size_t axis) { return ToDim(unnamed(axis)); });
  py::list dims;
  for (const Dim dim : type->dims()) dims.append(ToPython(dim));
  return py::make_tuple(DTypeName(type->dtype()), type->has_rank() ? py::object(py::tuple(dims)) : py::none());
}

/// True only if no sizes meet all conditions. Each lists its alternatives, as a sign and a formula to compare with 0.
bool Contradictory(const std::vector<std::vector<std::pair<std::string, std::string>>> &texts) {
  const symbolic::ContextPtr context = symbolic::Context::Create();
  symbolic::Conditions conditions;
  for (const auto &alternatives : texts) {
    symbolic::Condition &condition = conditions.emplace_back();
    for (const auto &[sign, text] : alternatives) {
      const auto kind = symbolic::RelationNamed(sign);
      const auto formula = symbolic::ParseDim(text, [&](std::string_view name) { return context->Symbol(name); });
      if (!kind || !formula) return false;
      condition.alternatives.push_back({*kind, *formula});
    }
  }
  try {
    symbolic::Facts facts;
    const auto may_hold = [&](const symbolic::Condition &condition) { return facts.Require(condition); };
    return !std::ranges::all_of(conditions, may_hold) || facts.Settle() || symbolic::Contradictory(conditions);
  } catch (const OverflowError &) {
    return false;
  }
}

}  // namespace

void BindFormulas(py::module_ &module) {
  py::class_<Formula>(module, "Formula")
    .def("__str__", [](const Formula &formula) { return formula.dim.ToString(); })
    .def("__hash__", [](const Formula &formula) { return std::bit_cast<int64_t>(formula.dim); })
    .def(
      "__eq__", [](const Formula &a, const Formula &b) { return a.dim == b.dim; }, py::is_operator())
    .def_property_readonly("depends_on_data", [](const Formula &formula) { return formula.dim.depends_on_data(); })
    .def_static("add", Combined<symbolic::operator+ >)
    .def_static("subtract", Combined<(symbolic::operator-)>)
    .def_static("multiply", Combined<symbolic::operator*>)
    .def_static("floor_divide", Combined<symbolic::FloorDiv>)
    .def_static("modulo", Combined<symbolic::Mod>)
    .def_static("minimum", Combined<symbolic::Min>)
    .def_static("maximum", Combined<symbolic::Max>)
    .def_static("relation_text", [](std::string_view sign, py::handle difference) {
      return symbolic::Relation{symbolic::RelationNamed(sign).value_or(symbolic::Relation::Kind::kZero),
                                ToDim(difference)}
        .ToString();
    });
  module.def("contradictory", Contradictory);
  module.def("parse_type", ParseType);
}

}  // namespace mindspore
