#include "formula/cpu/tape.h"

#include <bit>
#include <map>
#include <tuple>

#include "plica/math/catalogue/entries.h"
#include "plica/math/catalogue/tiers.h"
#include "plica/math/core/dual.h"

namespace plica::plan {
namespace {

// Writes each distinct step once.
class Recorder {
 public:
  int add(const Instruction& step) {
    const auto key = std::tuple(step.operation, step.a, step.b, step.c,
                                std::bit_cast<std::uint64_t>(step.constant));
    const auto [place, fresh] = known_.try_emplace(key, static_cast<int>(steps_.size()));
    if (fresh) steps_.push_back(step);
    return place->second;
  }

  [[nodiscard]] bool is(int step, double constant) const {
    return steps_[step].operation == Operation::constant && steps_[step].constant == constant;
  }

  // The steps that lead to `result`. It starts afresh.
  Tape finish(int result) {
    std::vector<int> places(result + 1, -1);
    places[result] = 0;
    for (int i = result; i >= 0; --i) {
      const Instruction& step = steps_[i];
      if (places[i] == 0 && step.operation > Operation::constant)
        places[step.a] = places[step.b] = places[step.c] = 0;
    }
    Tape tape;
    for (int i = 0; i <= result; ++i) {
      if (places[i] < 0) continue;
      Instruction step = steps_[i];
      if (step.operation > Operation::constant)
        step = {step.operation, places[step.a], places[step.b], places[step.c]};
      places[i] = static_cast<int>(tape.size());
      tape.push_back(step);
    }
    *this = {};
    return tape;
  }

 private:
  std::map<std::tuple<Operation, int, int, int, std::uint64_t>, int> known_;
  Tape steps_;
};

thread_local Recorder recorder;

// The lane that records. A product with 0 is dropped, as most of a dual number's are.
struct Recorded {
  using enum Operation;

  int step = 0;

  Recorded() = default;
  [[gnu::noinline]] explicit Recorded(double value)
      : step(recorder.add({constant, 0, 0, 0, value})) {}
  [[gnu::noinline]] Recorded(Operation operation, Recorded a, Recorded b, Recorded c)
      : step(recorder.add({operation, a.step, b.step, c.step})) {}
  Recorded(Operation operation, Recorded a, Recorded b) : Recorded(operation, a, b, a) {}
  Recorded(Operation operation, Recorded a) : Recorded(operation, a, a, a) {}

  [[nodiscard, gnu::noinline]] bool is(double value) const { return recorder.is(step, value); }
};

#define PLICA_STEP [[gnu::noinline]] Recorded
PLICA_STEP operator-(Recorded a) { return a.is(0) ? a : Recorded(Operation::negate, a); }
PLICA_STEP operator+(Recorded a, Recorded b) {
  return a.is(0) ? b : b.is(0) ? a : Recorded(Operation::add, a, b);
}
PLICA_STEP operator-(Recorded a, Recorded b) { return a + -b; }
PLICA_STEP operator*(Recorded a, Recorded b) {
  return a.is(0) || b.is(1) ? a : b.is(0) || a.is(1) ? b : Recorded(Operation::multiply, a, b);
}
PLICA_STEP operator/(Recorded a, Recorded b) {
  return a.is(0) ? a : Recorded(Operation::divide, a, b);
}
PLICA_STEP fma(Recorded a, Recorded b, Recorded c) {
  return a.is(0) || b.is(0) || c.is(0) ? a * b + c : Recorded(Operation::fma, a, b, c);
}
PLICA_STEP select(Recorded test, Recorded a, Recorded b) {
  return a.step == b.step ? a : Recorded(Operation::select, test, a, b);
}
PLICA_STEP operator<(Recorded a, Recorded b) { return {Operation::less, a, b}; }
PLICA_STEP operator<=(Recorded a, Recorded b) { return {Operation::less_or_equal, a, b}; }
PLICA_STEP operator==(Recorded a, Recorded b) { return {Operation::equal, a, b}; }
PLICA_STEP operator!(Recorded test) { return Recorded(1) - test; }
PLICA_STEP operator>(Recorded a, Recorded b) { return b < a; }
PLICA_STEP operator>=(Recorded a, Recorded b) { return b <= a; }
PLICA_STEP operator!=(Recorded a, Recorded b) { return !(a == b); }
PLICA_STEP operator&&(Recorded a, Recorded b) { return a * b; }
PLICA_STEP operator||(Recorded a, Recorded b) { return select(a, a, b); }
PLICA_STEP abs(Recorded x) { return select(x < Recorded(0), -x, x); }
PLICA_STEP rint(Recorded x) { return {Operation::rint, x}; }
PLICA_STEP sqrt(Recorded x) { return {Operation::sqrt, x}; }
PLICA_STEP log(Recorded x) { return {Operation::log, x}; }
#undef PLICA_STEP

bool any(Recorded /*test*/) { return true; }

math::Log1p<Recorded> log1p(Recorded u, Recorded one_plus_u) {
  return {{Operation::log1p, u, one_plus_u}, {Operation::log1p_nonlinear, u, one_plus_u}};
}

math::Exponential<Recorded> exponential(Recorded x) {
  return {{Operation::exp, x}, {Operation::expm1, x}};
}

}  // namespace
}  // namespace plica::plan

template <>
struct plica::math::Lane<plica::plan::Recorded> {
  using Scalar = double;
};

namespace plica::plan {
namespace {

using Arguments = std::array<Recorded, math::kTailArgument + 1>;

Arguments recorded_arguments() {
  Arguments arguments;
  for (int i = 0; i <= math::kTailArgument; ++i)
    arguments[i].step = recorder.add({Operation::argument, i});
  return arguments;
}

template <class Entry>
Tape gradient_tape([[maybe_unused]] int argument) {
  Arguments gradients;
  if constexpr (math::kHasHigherDerivatives<Entry>) {
    math::closed_form_gradients<Entry>(recorded_arguments().data(), gradients.data(),
                                       1U << argument);
  }
  return recorder.finish(gradients[argument].step);
}

#define PLICA_TAPE(name, Entry, ...) gradient_tape<math::Entry>,
constexpr std::array kGradientTapes = {PLICA_FORMULAS(PLICA_TAPE)};
#undef PLICA_TAPE

Tape differentiated(const Tape& tape, int argument) {
  using Dual = math::Dual<Recorded>;
  const Arguments values = recorded_arguments();
  std::array<Dual, math::kTailArgument + 1> arguments;
  for (int i = 0; i <= math::kTailArgument; ++i)
    arguments[i] = {values[i], Recorded(i == argument ? 1 : 0)};
  std::vector<Dual> results;
  for (const Instruction& step : tape)
    results.push_back(take_step(step, arguments.data(), results.data()));
  // Outside the domain the derivative is a constant NaN, and its derivative must stay so.
  const Dual last = results.back();
  return recorder.finish(select(math::isnan(last.value), last.value, last.derivative).step);
}

}  // namespace

const Tape& tape_of(Function function, const Orders& orders, int first) {
  thread_local std::map<std::pair<Function, Orders>, Tape> tapes;
  Tape& known = tapes[{function, orders}];
  if (!known.empty()) return known;
  Tape tape = kGradientTapes[static_cast<std::size_t>(function)](first);
  for (int i = kMostArguments - 1; i >= 0; --i) {
    for (int times = i == first ? 1 : 0; times < orders[i]; ++times) tape = differentiated(tape, i);
  }
  return known = tape;
}

}  // namespace plica::plan
