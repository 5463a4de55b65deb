// The part of PyTorch's stable C interface that plica uses, looked up at run time so that the build
// needs no PyTorch. The declarations follow torch/csrc/stable/c/shim.h as of PyTorch 2.10.
#pragma once

#include <cstddef>
#include <cstdint>

#include "plica/context.h"

namespace plica::torch {

using std::int32_t;
using std::int64_t;

using Status = int32_t;  // 0 is success
using Handle = struct Opaque*;
using Slot = std::uint64_t;  // one boxed argument
using BoxedKernel = void (*)(Slot* stack, std::uint64_t arguments, std::uint64_t results);

// The version whose boxing this code expects.
inline constexpr std::uint64_t kAbiVersion = std::uint64_t{2} << 56 | std::uint64_t{10} << 48;

struct Abi {
  Status (*get_dim)(Handle, int64_t*);
  Status (*get_sizes)(Handle, int64_t**);
  Status (*get_strides)(Handle, int64_t**);
  Status (*get_dtype)(Handle, int32_t*);
  Status (*get_device_type)(Handle, int32_t*);
  Status (*get_device_index)(Handle, int32_t*);
  Status (*get_const_data_ptr)(Handle, const void**);
  Status (*get_mutable_data_ptr)(Handle, void**);
  Status (*empty_strided)(int64_t rank, const int64_t* sizes, const int64_t* strides, int32_t dtype,
                          int32_t device_type, int32_t device_index, Handle*);
  Status (*full)(const int64_t* sizes, int64_t rank, double value, int32_t* dtype, int32_t* layout,
                 int32_t* device_type, int32_t device_index, int32_t* pin_memory, Handle*);
  Status (*delete_tensor_object)(Handle);

  Status (*list_size)(Handle, std::size_t*);
  Status (*list_get_item)(Handle, std::size_t, Slot*);
  Status (*delete_list)(Handle);

  Status (*library_init_impl)(const char* space, const char* key, const char* file,
                              std::uint32_t line, Handle*);
  Status (*library_impl)(Handle, const char* name, BoxedKernel, std::uint64_t version);
  Status (*delete_library_object)(Handle);
  Status (*call_dispatcher)(const char* name, const char* overload, Slot* stack,
                            std::uint64_t version);

  Status (*record_function_start)(const char* name, Handle keywords, const Handle* inputs,
                                  std::uint64_t count, Handle*);
  Status (*record_function_end)(Handle);
  Status (*parallel_for)(int64_t begin, int64_t end, int64_t grain, RangeTask, void* state);

  Status (*get_current_cuda_stream)(int32_t device_index, void**);  // null without CUDA
};

// What lies outside the stable interface. Each may be null. _internals.py names and explains them.
struct Unstable {
  void (*propagate_names)(Handle result, Handle source);
  bool (*has_callbacks)();
  bool (*is_nonzero)(Handle);
};

inline Abi loaded_abi;
inline Unstable loaded_unstable;
inline const Abi& abi() { return loaded_abi; }
inline const Unstable& unstable() { return loaded_unstable; }

// Looks the interface up in a library that is already loaded, and in its dependencies.
// The other arguments are the symbols of Unstable.
void load(const char* library, const char* propagate_names, const char* has_callbacks,
          const char* is_nonzero);

// A ParallelFor on PyTorch's threads. A second pool would fight them for the cores.
void parallel_for(int64_t count, int64_t grain, RangeTask task, void* state);

}  // namespace plica::torch
