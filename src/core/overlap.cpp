#include "core/overlap.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <span>

#include "core/dtype.h"
#include "core/integer.h"

namespace plica::plan {
namespace {

using Wide = __int128_t;

// The multiples 0, stride, ..., last stride.
struct Term {
  int64_t stride;
  Wide last;
};

using Terms = detail::InlineVector<Term, 2 * kMaxAxes>;

void sort_by_falling_stride(Terms& terms) {
  std::sort(terms.begin(), terms.end(),
            [](const Term& a, const Term& b) { return a.stride > b.stride; });
}

Wide reach(std::span<const Term> terms) {
  Wide sum = 0;
  for (const Term& term : terms) sum += term.last * term.stride;
  return sum;
}

// Looks for one multiple from each term such that their sum lies between two bounds.
class Search {
 public:
  // NOLINTNEXTLINE(misc-no-recursion): one level per axis
  bool may_reach(std::span<const Term> terms, Wide low, Wide high) {
    if (terms.empty()) return low <= 0 && 0 <= high;
    int64_t divisor = 0;
    for (const Term& term : terms) divisor = std::gcd(divisor, term.stride);
    if (ceil_div<Wide>(low, divisor) > floor_div<Wide>(high, divisor)) return false;

    const Wide stride = terms[0].stride;
    const std::span<const Term> rest = terms.subspan(1);
    const Wide last = std::min(terms[0].last, floor_div(high, stride));
    for (Wide i = std::max<Wide>(0, ceil_div(low - reach(rest), stride)); i <= last; ++i) {
      budget_ -= static_cast<int64_t>(terms.size());
      if (budget_ < 0 || may_reach(rest, low - i * stride, high - i * stride)) return true;
    }
    return false;
  }

 private:
  int64_t budget_ = int64_t{1} << 21;
};

// Adds the view's axes in bytes, and returns its lowest address.
template <class Void>
Wide add_terms(const BasicView<Void>& view, Terms& terms) {
  Wide lowest = reinterpret_cast<std::uintptr_t>(view.data);
  for (std::size_t i = 0; i < view.shape.size(); ++i) {
    if (view.shape[i] == 1 || view.strides[i] == 0) continue;
    const int64_t stride = view.strides[i] * facts(view.dtype).size;
    terms.push_back({std::abs(stride), view.shape[i] - 1});
    if (stride < 0) lowest += Wide{stride} * (view.shape[i] - 1);
  }
  return lowest;
}

// Whether all of `a`, which starts no later, lies below all of `b`. It settles most calls at once.
template <class A, class B>
bool lies_below(const BasicView<A>& a, const BasicView<B>& b) {
  int64_t up = 1;
  int64_t down = 0;
  for (std::size_t i = 0; i < a.shape.size(); ++i)
    up += std::max<int64_t>((a.shape[i] - 1) * a.strides[i], 0);
  for (std::size_t i = 0; i < b.shape.size(); ++i)
    down -= std::min<int64_t>((b.shape[i] - 1) * b.strides[i], 0);
  const std::uintptr_t gap =
      reinterpret_cast<std::uintptr_t>(b.data) - reinterpret_cast<std::uintptr_t>(a.data);
  return gap >= static_cast<std::uintptr_t>(up * facts(a.dtype).size) + down * facts(b.dtype).size;
}

// Whether each axis steps past all that the later ones reach, as in a row-major array.
bool is_nested(const View& view) {
  int64_t later = 0;
  for (std::size_t i = view.shape.size(); i-- > 0;) {
    if (view.shape[i] == 1) continue;
    if (view.strides[i] <= later) return false;
    later += (view.shape[i] - 1) * view.strides[i];
  }
  return true;
}

}  // namespace

bool overlaps_itself(const View& view) {
  if (is_nested(view)) return false;
  Terms terms;
  for (std::size_t i = 0; i < view.shape.size(); ++i) {
    if (view.shape[i] == 1) continue;
    if (view.strides[i] == 0) return true;
    terms.push_back({std::abs(view.strides[i]), view.shape[i] - 1});
  }
  sort_by_falling_stride(terms);

  // Two indices first differ at some axis, by 1 or more; at later axes, by anything of either sign.
  Search search;
  Wide later = 0;
  for (std::size_t i = terms.size(); i-- > 0;) {
    const Term axis = terms[i];
    terms[i].last = axis.last - 1;
    const Wide target = later - axis.stride;
    if (target >= 0 && search.may_reach({&terms[i], terms.end()}, target, target)) return true;
    terms[i].last = 2 * axis.last;
    later += axis.last * axis.stride;
  }
  return false;
}

bool overlap(const ConstView& in, const View& out) {
  if (std::less<const void*>()(in.data, out.data) ? lies_below(in, out) : lies_below(out, in))
    return false;
  Terms terms;
  const Wide out_lowest = add_terms(out, terms);
  const Wide out_highest = out_lowest + reach(terms);
  const Wide in_lowest = add_terms(in, terms);
  // Counting `out` down from its highest address turns the difference of addresses into a sum.
  const Wide low = out_highest - in_lowest - (facts(in.dtype).size - 1);
  const Wide high = out_highest - in_lowest + (facts(out.dtype).size - 1);
  if (high < 0 || low > reach(terms)) return false;

  sort_by_falling_stride(terms);
  Terms distinct;
  for (const Term& term : terms) {
    if (!distinct.empty() && distinct.back().stride == term.stride) {
      distinct.back().last += term.last;
    } else {
      distinct.push_back(term);
    }
  }
  return Search().may_reach(distinct, low, high);
}

bool coincide(const ConstView& in, const View& out) {
  if (in.data != out.data || facts(in.dtype).size != facts(out.dtype).size) return false;
  for (std::size_t i = 0; i < in.shape.size(); ++i) {
    if (in.shape[i] != 1 && in.strides[i] != out.strides[i]) return false;
  }
  return true;
}

}  // namespace plica::plan
