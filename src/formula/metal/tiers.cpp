// Writes the tiers and the entry points of each function in the catalogue.
#include "formula/metal/kernel_name.h"
#include "formula/metal/outlined.h"
#include "formula/paired_tier.h"
#include "runtime/metal/written.h"

namespace plica::metal {
namespace {

using Index = Symbolic<math::U64>;
using Test = Symbolic<bool>;

// The operands of a grid::Element, which is called `at`.
template <class T>
Symbolic<T> read(int operand, Index k) {
  return Symbolic<T>::of(
      (sizeof(T) == 4 ? "at.narrow(" : "at.wide(") + std::to_string(operand) + ", %)", k);
}

template <class T>
void put(int output, Index k, Symbolic<T> value) {
  Writer::current().statement("at.put(" + std::to_string(output) + ", " + k.term->text +
                              (sizeof(T) == 4 ? ", (" : ", narrowed(") + value.term->text + "));");
}

template <class T>
constexpr T kMostCancellation =
    sizeof(T) == 4 ? math::kMostCancellation : math::kMostCancellationForFloat;

template <class Entry, bool Gradients>
constexpr int kOutputs = Gradients ? math::kArity<Entry> : 1;

template <class Entry, bool Gradients, class T>
void compute(const math::Arguments<Symbolic<T>>& in, Symbolic<T>* out) {
  const Symbolic<T> most = kMostCancellation<T>;
  if constexpr (Gradients) {
    math::tier_gradients<Entry>(in.at, out, (1U << math::kArity<Entry>)-1, most);
  } else {
    out[0] = math::value_in<Entry>(in, most);
  }
}

template <class F, class Check>
Test is_any_wanted(const F* out, int count, const Check& check) {
  Test found = false;
  for (int i = 0; i < count; ++i)
    found = found || (Test::of("at.wants(" + std::to_string(i) + ")") && check(out[i]));
  return found;
}

// A tier returns whether it has delivered its results.
template <class Entry, class T, bool Gradients>
bool element_tier() {
  using F = Symbolic<T>;
  math::Arguments<F> in;
  F out[kOutputs<Entry, Gradients>];
  for (int i = 0; i < math::kArity<Entry>; ++i) {
    in.at[i] = read<T>(i, 0);
    if constexpr (sizeof(T) == 4)
      in.at[math::kMostArguments + i] = F::of("at.low(" + std::to_string(i) + ")");
  }
  if constexpr (Entry::kTakesTail) in.at[math::kTailArgument] = F::of("at.tail()");
  compute<Entry, Gradients>(in, out);
  if constexpr (sizeof(T) == 4) {
    if (is_any_wanted(out, std::size(out), math::isnan<F>)) return false;
  }
  for (int i = 0; i < std::ssize(out); ++i) put(i, 0, out[i]);
  return true;
}

template <class Entry, bool Gradients>
bool paired_tier() {
  using F = Symbolic<double>;
  const InPairs mode;
  math::Arguments<F> in;
  F out[kOutputs<Entry, Gradients>];
  for (int i = 0; i < math::kArity<Entry>; ++i)
    in.at[i] = F::of("at.paired(" + std::to_string(i) + ")");
  if (!math::pairs_take<Entry>(in.at)) return false;
  if constexpr (Entry::kTakesTail) in.at[math::kTailArgument] = F::of("at.paired_tail()");
  compute<Entry, Gradients>(in, out);
  const auto is_doubtful = [&](F x) { return math::is_doubtful<Entry>(in.at, x); };
  if (is_any_wanted(out, std::size(out), is_doubtful)) return false;
  for (int i = 0; i < std::ssize(out); ++i) put(i, 0, Symbolic<float>::of("%.high", out[i]));
  return true;
}

// Like math::WholeRow, which has at least one element.
template <class T>
struct SymbolicRow {
  using Number = Symbolic<T>;

  int second;  // the operand that is the second input
  mutable Index k = 0;

  template <class State, class Visit>
  void each(State& state, const Visit& visit) const {
    struct {
      State own;
      Index k;
    } both = {state, 0};
    math::iterate(both, [&] {
      state = both.own;
      k = both.k;
      const Number in[2] = {read<T>(0, k), read<T>(second, k)};
      visit(in);
      both = {state, k + 1};
      return both.k < Index::of("at.length()");
    });
    state = both.own;
  }
};

// Sums the row. Returns whether it is one for this tier.
template <class Entry, class T>
Test survey(const SymbolicRow<T>& row, math::Row<Symbolic<T>>& facts) {
  using F = Symbolic<T>;
  struct {
    math::PairSum<F> sums[2];
    F most[2];
    Test usual = true;
  } found;
  row.each(found, [&](const F* in) {
    found.usual = found.usual && math::tier_takes_argument<Entry, 0>(in[0]);
    if constexpr (math::kArity<Entry> > 1)
      found.usual = found.usual && math::tier_takes_argument<Entry, 1>(in[1]);
    for (int i = 0; i < 2; ++i) {
      found.sums[i].add(in[i]);
      found.most[i] = math::max(found.most[i], in[i]);
    }
  });
  for (int i = 0; i < 2; ++i) {
    facts.sums[i] = {found.sums[i].high, found.sums[i].low};
    if (sizeof(T) == 4 && i < math::kArity<Entry> && !Entry::kDomains[i].takes_zero)
      found.usual = found.usual && found.most[i] <= facts.total(i) * math::kDominantShare;
  }
  return found.usual;
}

template <class Entry, class T>
bool reduce_row(const SymbolicRow<T>& row, const math::Row<Symbolic<T>>& facts, Test usual) {
  using F = Symbolic<T>;
  struct {
    math::PairSum<F> value;
    F size;
  } sum = {{facts.shared[0], 0}, facts.shared[1]};
  row.each(sum, [&](const F* in) {
    const math::Estimate<F> term = Entry::Value::at(facts, in);
    sum.value.add(term.value);
    sum.size = sum.size + term.size;
  });
  if (usual &&
      math::is_trusted(sum.value.high, sum.size, F(kMostCancellation<T>), Entry::kIsDiscrete)) {
    put(0, 0, sum.value.high);
    return true;
  }
  if constexpr (sizeof(T) == 8) put(0, 0, math::fallback_row<Entry>(row));
  return sizeof(T) == 8;
}

template <class Entry, class T, bool Gradients>
bool row_tier() {
  using F = Symbolic<T>;
  using Routine = std::conditional_t<Gradients, typename Entry::Gradients, typename Entry::Value>;
  const SymbolicRow<T> row = {math::kArity<Entry> > 1 ? 1 : (Gradients ? plan::kWeight : 0)};
  math::Row<F> facts;
  const Test usual = survey<Entry>(row, facts);
  if (sizeof(T) == 4 && static_cast<bool>(!usual)) return false;
  Routine::prepare(facts);
  if constexpr (Entry::kReduces && !Gradients) {
    return reduce_row<Entry>(row, facts, usual);
  } else {
    F outside = 0;
    if constexpr (Entry::kReduces && sizeof(T) == 8) outside = math::outside_value<Entry>(row);
    Index unchanged;
    row.each(unchanged, [&](const F* in) {
      F out[2];
      if constexpr (Gradients) {
        Routine::at(facts, in, out, 3);
      } else {
        out[0] = Routine::at(facts, in).value;
      }
      for (int i = 0; i < (Gradients ? math::kArity<Entry> : 1); ++i)
        put(i, row.k, select(outside == 0, out[i], math::nan_unless(outside < 0, F(0))));
    });
    return true;
  }
}

template <class Entry, class T, bool Gradients>
bool tier() {
  if constexpr (Entry::kIterates && sizeof(T) == 4) {
    return paired_tier<Entry, Gradients>();
  } else if constexpr (math::kInDouble<Entry, Gradients> && sizeof(T) == 4) {
    return false;
  } else if constexpr (Entry::kHasAxis) {
    return row_tier<Entry, T, Gradients>();
  } else {
    return element_tier<Entry, T, Gradients>();
  }
}

void write_kernel(const std::string& name, bool (*in_float)(), bool (*in_double)()) {
  Writer& writer = Writer::current();
  const auto block = [&](bool (*body)()) {
    return writer.block([&] { return body() ? "return true;" : "return false;"; });
  };
  const std::string tiers = "static PLICA_FN bool in_float(thread Element& at) " + block(in_float) +
                            "static PLICA_RARE bool in_double(thread Element& at) " +
                            block(in_double);
  writer.text += "struct " + name + "_tiers {\n" + tiers + "};\nPLICA_KERNEL11(" + name +
                 ", FormulaArguments, FormulaThread<" + name + "_tiers>)\n\n";
}

template <class Entry, bool Gradients>
WrittenKernel kernel_of(Function function) {
  const std::string name =
      kernel_name(function, Gradients ? plan::Pass::gradients : plan::Pass::value);
  return {name, [name] {
            write_kernel(name, tier<Entry, float, Gradients>, tier<Entry, double, Gradients>);
          }};
}

}  // namespace

void add_formula_kernels(WrittenKernels& all) {
#define PLICA_ADD(name, Entry, ...)                             \
  all.push_back(kernel_of<math::Entry, false>(Function::name)); \
  all.push_back(kernel_of<math::Entry, true>(Function::name));
  PLICA_FORMULAS(PLICA_ADD)
#undef PLICA_ADD
}

}  // namespace plica::metal
