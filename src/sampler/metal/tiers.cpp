// Writes each sampler's Tiers, as sampler/threads.h describes them, and its entry points.
#include "formula/metal/outlined.h"
#include "runtime/metal/written.h"
#include "sampler/metal/kernel_name.h"

namespace plica::metal {
namespace {

using plan::DrawStep;
using Real = Symbolic<float>;

std::string entry_of(const char* array, int i) { return array + ("[" + std::to_string(i) + "]"); }

template <class F>
void read(const char* array, F* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = F::of(entry_of(array, i));
}

template <class F>
void write(const char* array, const F* values, int count) {
  for (int i = 0; i < count; ++i)
    Writer::current().statement(entry_of(array, i) + " = " + values[i].term->text + ";");
}

std::string routine(const std::string& head, void (*body)()) {
  return "static " + head + " " + Writer::current().block([&] {
    body();
    return "return;";
  });
}

template <class Entry, bool Gradients, class T>
void draw() {
  using F = Symbolic<T>;
  math::Arguments<F> in;
  read("at.in", in.at, math::kArity<Entry>);
  if constexpr (sizeof(T) == 4) read("at.low", in.at + math::kMostArguments, math::kArity<Entry>);
  math::BitsOf<F> words[4];
  read("at.counter", words, 4);
  F out[plan::kMostParameters];
  math::tier_draws<Entry, Gradients, F>(
      in.at, {{words[0], words[1]}, {words[2], words[3]}, 0, math::kMostAttempts}, out, ~0U);
  write("at.out", out, math::kDrawOutputs<Entry, Gradients>);
}

template <class Entry, bool Gradients>
std::string routines_of_shares() {
  const auto start = [] {
    Real parts[4];
    Real total[math::kTotalParts];
    read("parts", parts, 4);
    Entry::start(parts, total);
    write("total", total, math::kTotalParts);
  };
  const auto merge = [] {
    Real total[math::kTotalParts];
    Real other[math::kTotalParts];
    read("total", total, math::kTotalParts);
    read("other", other, math::kTotalParts);
    Entry::merge(total, other);
    write("total", total, math::kTotalParts);
  };
  const auto finish = [] {
    Real parts[4];
    Real total[math::kTotalParts];
    read("parts", parts, 4);
    read("total", total, math::kTotalParts);
    const Real result = Entry::template finish<Gradients>(parts, total);
    write("result", &result, 1);
  };
  return "static PLICA_FN float held(Soft x, float) { return narrowed(x); }\n" +
         routine("PLICA_FN void start(thread const float* parts, thread float* total)", start) +
         routine("PLICA_FN void merge(thread float* total, thread const float* other)", merge) +
         routine(
             "PLICA_FN void finish(thread const float* parts, thread const float* total, "
             "thread float* result)",
             finish);
}

template <class Entry, bool Gradients>
void write_tiers(const std::string& name) {
  using Step = typename math::StepOf<Entry>::Type;
  Writer& writer = Writer::current();
  if (writer.text.find("struct " + name) != std::string::npos) return;
  std::string members =
      "using Wide = Soft;\nenum { kArity = " + std::to_string(math::kArity<Step>) +
      ", kOutputs = " + std::to_string(math::kDrawOutputs<Step, Gradients>) + " };\n";
  members += routine("PLICA_FN void draw(thread Draw<float>& at)", draw<Step, Gradients, float>);
  members += routine("PLICA_RARE void draw(thread Draw<Soft>& at)", draw<Step, Gradients, double>);
  if constexpr (Entry::kAlong == plan::Along::shares)
    members += routines_of_shares<Entry, Gradients>();
  writer.text += "struct " + name + " {\n" + members + "};\n";
}

template <class Entry, bool Gradients>
void add_pass(WrittenKernels& all, Sampler sampler) {
  const std::string tiers = kernel_name(sampler, Gradients, DrawStep::draw) + "_tiers";
  const auto add = [&](DrawStep step, const std::string& thread) {
    const std::string name = kernel_name(sampler, Gradients, step);
    all.push_back({name, [=] {
                     write_tiers<Entry, Gradients>(tiers);
                     Writer::current().text +=
                         "PLICA_KERNEL11(" + name + ", DrawArguments, " + thread + ")\n\n";
                   }});
  };
  if constexpr (Entry::kAlong == plan::Along::shares) {
    const std::string threads = "ShareThreads<" + tiers + ", float>::";
    add(DrawStep::draw, threads + "Start");
    add(DrawStep::merge, threads + "Merge");
    add(DrawStep::finish, threads + "Finish");
  } else if constexpr (Entry::kAlong == plan::Along::urn) {
    add(DrawStep::draw, "UrnThread<" + tiers + ", float>");
  } else {
    add(DrawStep::draw, "ElementDrawThread<" + tiers + ">");
  }
}

template <class Entry>
void add_sampler(WrittenKernels& all, Sampler sampler) {
  add_pass<Entry, false>(all, sampler);
  if constexpr (!Entry::kCounts) add_pass<Entry, true>(all, sampler);
}

}  // namespace

void add_sampler_kernels(WrittenKernels& all) {
#define PLICA_ADD(name, Entry, ...) add_sampler<math::Entry>(all, Sampler::name);
  PLICA_SAMPLERS(PLICA_ADD)
#undef PLICA_ADD
}

}  // namespace plica::metal
