// Every operator behind one interface, backward passes included. A binding fills in an Operation's
// fields, asks `infer` what to allocate, and calls `run`. It needs to know no operator.
#pragma once

#include <cstddef>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "plica/functions.h"
#include "plica/math/catalogue/description.h"
#include "plica/triangle.h"

namespace plica::plan {
struct FunctionFacts;
struct SamplerFacts;
}  // namespace plica::plan

namespace plica::ops {

// What differs between array libraries.
struct Conventions {
  DType default_float = DType::float32;  // the result of integers alone
  bool scalars_defer = false;            // a 0-d array has no say in the dtype beside a larger one
  bool counts_in_floats = false;         // or else a sampler gives them in int64
};

// An array field, which is empty until a binding sets it.
struct Array : ConstView {
  Array() : ConstView(nullptr, DType::float64, Dims(), Dims()) {}
};

struct Axes {
  std::optional<Dims> some;
  bool all = false;
};

// A parameter of an operator, and where an Operation holds its value.
struct Field {
  std::string_view name;
  const char* kind;  // the method of Fields that declared it
  std::variant<Argument*, ConstView*, std::optional<ConstView>*, std::int64_t*, bool*, Dims*, Fill*,
               Axes*, std::optional<DType>*>
      value;
};

// The one description of an operator's parameters. The Python binding, PyTorch's schema and XLA's
// attributes follow from it. Saved graphs hold the last two, so it may only gain optional fields.
struct Fields {
  detail::InlineVector<Field, 16> all;
  std::optional<std::size_t> required;

  // Those that follow may be left out. A size or an integer among them starts as -1.
  void optional() { required = all.size(); }

  // An array, a number or a sparse matrix.
  void operand(std::string_view name, Argument& x) { all.push_back({name, "operand", &x}); }
  void array(std::string_view name, ConstView& x) { all.push_back({name, "array", &x}); }
  void optional_array(std::string_view name, std::optional<ConstView>& x) {
    all.push_back({name, "optional_array", &x});
  }
  // A size may come from a shape, and so be symbolic. An integer does not.
  void size(std::string_view name, std::int64_t& x) { all.push_back({name, "size", &x}); }
  void sizes(std::string_view name, Dims& x) { all.push_back({name, "sizes", &x}); }
  void integer(std::string_view name, std::int64_t& x) { all.push_back({name, "integer", &x}); }
  void integers(std::string_view name, Dims& x) { all.push_back({name, "integers", &x}); }
  void flag(std::string_view name, bool& x) { all.push_back({name, "flag", &x}); }
  // The number of one of a few alternatives, or a small count. It starts as 0.
  void choice(std::string_view name, std::int64_t& x) { all.push_back({name, "choice", &x}); }
  // An element of the first array's dtype.
  void fill(std::string_view name, Fill& x) { all.push_back({name, "fill", &x}); }
  void axes(std::string_view name, Axes& x) { all.push_back({name, "axes", &x}); }
  void dtype(std::string_view name, std::optional<DType>& x) { all.push_back({name, "dtype", &x}); }
};

struct Result {
  Dims shape;
  Dims strides;
  DType dtype;
  bool wanted = true;
  bool may_convert = false;  // to an `out` of any floating dtype
  bool is_count = false;     // and then of any integer one
};

struct Results {
  detail::InlineVector<Result, math::kMostArguments> each;
  std::size_t workspace = 0;
  bool are_several = false;  // one for each argument, even if there is only one

  void add_contiguous(const Dims& shape, DType dtype) {
    each.push_back({shape, contiguous_strides(shape), dtype});
  }
};

struct Outputs {
  std::span<const std::optional<View>> views;
  bool are_fresh;

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a lone result is always wanted
  [[nodiscard]] const View& first() const { return *views[0]; }
};

// One call of an operator: a struct of named parameters.
struct Operation {
  static constexpr bool kMovesBits = false;   // so it takes any dtype
  static constexpr bool kIsInternal = false;  // no framework is told of it

  Conventions conventions;

  virtual ~Operation() = default;

  virtual void declare(Fields& fields) = 0;

  // The dtype that the array of that name must first be converted to, if any.
  [[nodiscard]] virtual std::optional<DType> conversion(std::string_view /*name*/) const {
    return {};
  }

  // Checks the parameters, and says what to allocate.
  virtual void infer(Results& results) const = 0;
  virtual void run(Outputs outputs, const Context& context) const = 0;
};

// An operator's entry in the catalogue, if it has one.
struct Entry {
  const plan::FunctionFacts* function = nullptr;
  const plan::SamplerFacts* sampler = nullptr;

  Entry() = default;
  Entry(const plan::FunctionFacts* facts) : function(facts) {}
  Entry(const plan::SamplerFacts* facts) : sampler(facts) {}

  explicit operator bool() const { return function != nullptr || sampler != nullptr; }
};

struct Operator {
  std::string name;
  Operation* (*create)(void* storage, Entry entry);
  bool moves_bits;
  bool is_internal;
  Entry entry;
  std::size_t required = 0;  // of its fields
};

// An operator's Operation and its fields. It lies on the stack, because the heap would add a tenth
// to a small call.
class Invocation {
 public:
  static constexpr std::size_t kMostBytes = 10240;

  explicit Invocation(const Operator& op) : operation_(op.create(storage_, op.entry)) {
    operation_->declare(fields);
  }
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;
  ~Invocation() { operation_->~Operation(); }

  Operation* operator->() const { return operation_; }

  Fields fields;

 private:
  alignas(std::max_align_t) std::byte storage_[kMostBytes];
  Operation* operation_;
};

template <class Own>
Operator operator_of(std::string name, Entry entry = {}) {
  static_assert(sizeof(Own) <= Invocation::kMostBytes);
  const auto create = [](void* storage, [[maybe_unused]] Entry own) -> Operation* {
    if constexpr (std::is_default_constructible_v<Own>) {
      return new (storage) Own;
    } else if constexpr (std::is_constructible_v<Own, const plan::FunctionFacts&>) {
      return new (storage) Own(*own.function);
    } else {
      return new (storage) Own(*own.sampler);
    }
  };
  Operator op = {std::move(name), create, Own::kMovesBits, Own::kIsInternal, entry};
  const Invocation sample(op);
  op.required = sample.fields.required.value_or(sample.fields.all.size());
  return op;
}

using Operators = std::vector<Operator>;

const Operators& operators();

// Each folder's operator.cpp defines one.
void add_band(Operators& all);
void add_packing(Operators& all);
void add_segsum(Operators& all);
void add_folding(Operators& all);
void add_tiles(Operators& all);
void add_local_filter(Operators& all);
void add_formulas(Operators& all);
void add_samplers(Operators& all);

// What can be checked of the caller's `out` without its memory.
void check_out_fits(const Result& result, const ConstView& out);

}  // namespace plica::ops
