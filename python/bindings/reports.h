#pragma once

// What a check finds, as plain data for the Python package.

#include <pybind11/stl.h>

#include "compiler/assumptions.h"
#include "compiler/report.h"
#include "compiler/requirement_notes.h"
#include "errors.h"
#include "ir/func_graph.h"
#include "type_rows.h"

namespace mindspore {

/// A graph and its check, whether a Python program built it or it was read from a file.
class TracedModel {
 public:
  TracedModel(FuncGraphPtr graph, compiler::Report report) : graph_(std::move(graph)), report_(std::move(report)) {}

  const FuncGraphPtr &graph() const { return graph_; }
  const compiler::Report &report() const { return report_; }
  static std::string Spell(Dim size) { return size.ToString(); }

 private:
  FuncGraphPtr graph_;
  compiler::Report report_;
};

template <typename Model>
py::list ValueRows(const Model &model, const std::vector<compiler::NamedType> &values) {
  const auto spell = [&](Dim size) { return model.Spell(size); };
  py::list rows;
  for (const auto &[name, type] : values) rows.append(TypeRows(spell).Row(name, *type));
  return rows;
}

/// The inputs' symbols: the name of each in formulas, and its spelling where it stands alone.
template <typename Model>
py::dict SymbolSpellings(const Model &model) {
  py::dict spellings;
  for (const compiler::NamedType &input : model.report().inputs) {
    input.type->MapDims([&](Dim size) {
      for (const Dim symbol : size.Symbols()) spellings[Text(symbol.ToString())] = Text(model.Spell(symbol));
      return size;
    });
  }
  return spellings;
}

inline py::list RequirementRows(const std::vector<compiler::Requirement> &requirements) {
  py::list rows;
  for (const auto &[condition, op, where] : requirements) {
    rows.append(py::make_tuple(condition.ToString(), Text(op), Text(where)));
  }
  return rows;
}

inline py::list DiagnosticRows(const std::vector<compiler::Diagnostic> &diagnostics) {
  py::list rows;
  for (const compiler::Diagnostic &diagnostic : diagnostics) {
    rows.append(py::make_tuple(diagnostic.is_error() ? "error" : "warning", Text(diagnostic.message),
                               Text(diagnostic.where), diagnostic.kind == compiler::Diagnostic::Kind::kTypeError));
  }
  return rows;
}

/// The class of a checked model, with the methods that read its report.
template <typename Model>
py::class_<Model> BindCheckedModel(py::module_ &module, const char *name) {
  return py::class_<Model>(module, name)
    .def_property_readonly("ok", [](const Model &model) { return model.report().ok(); })
    .def(
      "as_graph", [](const Model &model) { return TracedModel(model.graph(), model.report()); }, py::keep_alive<0, 1>())
    .def("inputs", [](const Model &model) { return ValueRows(model, model.report().inputs); })
    .def("outputs", [](const Model &model) { return ValueRows(model, model.report().outputs); })
    .def("symbols", SymbolSpellings<Model>)
    .def("requirements", [](const Model &model) { return RequirementRows(model.report().requirements); })
    .def("assumptions", [](const Model &model) { return RequirementRows(compiler::SolvedAssumptions(model.report())); })
    .def("diagnostics", [](const Model &model) { return DiagnosticRows(model.report().diagnostics); })
    .def("advice_on_sizes",
         [](const Model &model, const symbolic::Bindings &sizes) {
           return compiler::AdviceOnSizes(model.report(), sizes, [&](Dim symbol) { return model.Spell(symbol); });
         })
    .def("coverage", [](const Model &model) {
      const auto [nodes, exact, inexact, unknown] = model.report().coverage;
      return std::tuple(nodes, exact, inexact, unknown);
    });
}

}  // namespace mindspore
