// Lists a thread routine as launches of its kernel in kernels.metal.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <type_traits>

#include "metal/arguments.h"
#include "metal/backend.h"
#include "plan/launches.h"

namespace plica::metal {

// A multiple of any SIMD width, and far from the 32 bits of a grid's extent.
inline constexpr int64_t kMostThreads = int64_t{1} << 30;

Location location_of(const void* address);

template <class T>
std::string type_name() {
  if (std::is_same_v<T, grid::Boolean>) return "Boolean";
  if (std::is_same_v<T, math::Float16>) return "Float16";
  if (std::is_same_v<T, math::BFloat16>) return "BFloat16";
  if (std::is_same_v<T, float>) return "float";
  return std::string(std::is_signed_v<T> ? "I" : "U").append(std::to_string(8 * sizeof(T)));
}

template <class T, class Arguments>
void list(Launches& launches, const std::string& routine, const Arguments& arguments,
          const void* in, void* out, std::span<const std::uint16_t> table = {}) {
  const std::string kernel =
      routine + "_" + type_name<T>() + "_" + type_name<decltype(arguments.grid.threads)>();
  const int64_t threads = arguments.grid.threads;
  for (int64_t first = 0; first < threads; first += kMostThreads) {
    const grid::Submitted<Arguments> submitted = {first, arguments};
    std::vector<std::byte> bytes(sizeof(submitted));
    std::memcpy(bytes.data(), &submitted, sizeof(submitted));
    // A kernel without input still has its slot filled.
    launches.push_back({kernel, std::move(bytes), location_of(in != nullptr ? in : out),
                        location_of(out), table,
                        static_cast<std::uint32_t>(std::min(threads - first, kMostThreads))});
  }
}

inline std::string routine_name(grid::BandThread /*routine*/) { return "band"; }
inline std::string routine_name(grid::SparseBandThread /*routine*/) { return "sparse_band"; }
inline std::string routine_name(grid::IndicesThread /*routine*/) { return "indices"; }
inline std::string routine_name(grid::UnfoldThread /*routine*/) { return "unfold"; }
inline std::string routine_name(grid::ShortUnfoldThread /*routine*/) { return "short_unfold"; }
inline std::string routine_name(grid::SquareUnfoldThread /*routine*/) { return "square_unfold"; }
inline std::string routine_name(grid::SlideThread /*routine*/) { return "slide"; }

template <int Batch, bool MayDilate>
std::string routine_name(grid::FoldThread<Batch, MayDilate> /*routine*/) {
  return "fold";
}

template <class Plan>
void list_on_grid(const Plan& plan, Launches& launches) {
  plan::launch_on_grid(plan,
                       [&]<class T>(auto routine, const auto& arguments, const T* in, T* out) {
                         list<T>(launches, routine_name(routine), arguments, in, out);
                       });
}

}  // namespace plica::metal
