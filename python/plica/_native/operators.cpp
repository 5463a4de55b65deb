#include "_native/module.h"

#include "core/operator.h"
#include "formula/catalogue.h"
#include "sampler/plan.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

nb::str text(std::string_view view) { return nb::str(view.data(), view.size()); }

nb::dict described(const plan::FunctionFacts& facts) {
  nb::list example;
  for (int i = 0; i < facts.arity * (facts.has_axis ? 2 : 1); ++i)
    example.append(facts.example.arguments[i]);
  nb::dict found;
  found["name"] = text(facts.name);
  found["arity"] = facts.arity;
  found["has_axis"] = facts.has_axis;
  found["iterates"] = facts.iterates;
  found["closed_forms"] = facts.closed_forms;
  found["takes_tail"] = facts.takes_tail;
  found["reduces"] = facts.reduces;
  found["order"] = facts.is_polygamma ? nb::object(nb::int_(facts.order)) : nb::none();
  found["takes_order"] = facts.takes_order;
  found["bound"] =
      nb::make_tuple(facts.bound.in_float, facts.bound.in_double, facts.bound.of_at_least_one);
  found["example"] = nb::make_tuple(nb::tuple(example), facts.example.value);
  return found;
}

nb::dict described(const plan::SamplerFacts& facts) {
  nb::list example;
  for (int i = 0; i < facts.arity; ++i) example.append(facts.example.arguments[i]);
  nb::dict found;
  found["name"] = text(facts.name);
  found["has_axis"] = facts.along != plan::Along::nothing;
  found["counts"] = facts.counts;
  found["gives_logarithms"] = facts.gives_logarithms;
  found["example"] = nb::make_tuple(nb::tuple(example), facts.example.value);
  return found;
}

template <class Facts>
nb::object described(const Facts* facts) {
  return facts != nullptr ? nb::object(described(*facts)) : nb::none();
}

}  // namespace

void add_operators(nb::module_& module) {
  module.def("operators", [] {
    nb::list all;
    for (const ops::Operator& op : ops::operators()) {
      const ops::Invocation sample(op);
      nb::list parameters;
      for (const ops::Field& each : sample.fields.all)
        parameters.append(nb::make_tuple(text(each.name), each.kind));
      all.append(nb::make_tuple(text(op.name), parameters, op.required, op.is_internal,
                                op.moves_bits, described(op.entry.function),
                                described(op.entry.sampler)));
    }
    return all;
  });
}

}  // namespace plica::python
