// Lists a thread routine as launches of its kernel in a kernels.metal.
#pragma once

#include <span>
#include <string>
#include <type_traits>

#include "runtime/backends.h"
#include "runtime/grid/launch.h"
#include "runtime/metal/arguments.h"

namespace plica::metal {

// Every kernels.metal, with its headers in place.
std::string_view fixed_source();

template <class T>
std::string type_name() {
  if (std::is_same_v<T, grid::Boolean>) return "Boolean";
  if (std::is_same_v<T, math::Float16>) return "Float16";
  if (std::is_same_v<T, math::BFloat16>) return "BFloat16";
  if (std::is_same_v<T, float>) return "float";
  return std::string(std::is_signed_v<T> ? "I" : "U").append(std::to_string(8 * sizeof(T)));
}

Location location_of(const void* address);

// `steps` is about how many instructions one thread takes. It bounds the threads of a launch.
inline constexpr double kStepsOfCopy = 64;

// `submitted` is a grid::Submitted, whose header this fills in. An array may be null.
void list_launches(Launches& launches, const std::string& kernel, std::span<std::byte> submitted,
                   int64_t threads, double steps, std::span<const void* const> arrays,
                   std::span<const std::uint16_t> table);

template <class Arguments>
void list_with(Launches& launches, const std::string& name, const Arguments& arguments,
               double steps, std::span<const void* const> arrays,
               std::span<const std::uint16_t> table = {}) {
  grid::Submitted<Arguments> submitted = {{}, arguments};
  list_launches(launches, name + "_" + type_name<decltype(arguments.grid.threads)>(),
                std::as_writable_bytes(std::span(&submitted, 1)), arguments.grid.threads, steps,
                arrays, table);
}

template <class Arguments>
void list(Launches& launches, const std::string& name, const Arguments& arguments, double steps,
          std::initializer_list<const void*> arrays, std::span<const std::uint16_t> table = {}) {
  list_with(launches, name, arguments, steps, arrays, table);
}

template <class Plan>
void list_on_grid(const Plan& plan, Launches& launches, double steps = kStepsOfCopy) {
  launch_on_grid(plan, [&]<class In, class Out>(auto routine, const auto& arguments, const In* in,
                                                Out* out, auto... others) {
    // Partial sums are floats, so the other type tells the kernels apart.
    using T = std::conditional_t<std::is_same_v<In, float>, Out, In>;
    list(launches, name_of(routine) + "_" + type_name<T>(), arguments, steps, {in, out, others...});
  });
}

}  // namespace plica::metal
