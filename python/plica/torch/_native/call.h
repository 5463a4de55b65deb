// One boxed call from PyTorch's dispatcher.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "plica/view.h"
#include "torch/_native/abi.h"

namespace plica::torch {

// The values of c10::DeviceType and c10::ScalarType, which PyTorch's file formats fix.
inline constexpr int32_t kCpu = 0;
inline constexpr int32_t kCuda = 1;
inline constexpr std::array<std::pair<int32_t, DType>, 16> kDTypeCodes = {{
    {6, DType::float32},
    {7, DType::float64},
    {15, DType::bfloat16},
    {5, DType::float16},
    {4, DType::int64},
    {3, DType::int32},
    {11, DType::boolean},
    {0, DType::uint8},
    {1, DType::int8},
    {2, DType::int16},
    {8, DType::complex32},
    {9, DType::complex64},
    {10, DType::complex128},
    {27, DType::uint16},
    {28, DType::uint32},
    {29, DType::uint64},
}};

// Ends the attempt at a call, which the fallback then gets.
[[noreturn]] inline void decline() { throw std::runtime_error("left to the fallback"); }

inline void require(bool condition) {
  if (!condition) decline();
}

inline void check(Status status) { require(status == 0); }

inline Context context_for(Device device) {
  if (device.kind == DeviceKind::cpu) return {nullptr, parallel_for};
  void* stream = nullptr;
  check(abi().get_current_cuda_stream(device.index, &stream));
  return {stream, nullptr};
}

inline DType dtype_from(int32_t code) {
  for (const auto& [known, dtype] : kDTypeCodes) {
    if (known == code) return dtype;
  }
  decline();
}

inline int32_t code_of(DType dtype) {
  for (const auto& [code, known] : kDTypeCodes) {
    if (known == dtype) return code;
  }
  decline();
}

struct TensorDeleter {
  void operator()(Handle tensor) const { abi().delete_tensor_object(tensor); }
};

using OwnedTensor = std::unique_ptr<Opaque, TensorDeleter>;

inline DType dtype_of_tensor(Handle tensor) {
  int32_t code = 0;
  check(abi().get_dtype(tensor, &code));
  return dtype_from(code);
}

inline Device device_of(Handle tensor) {
  int32_t type = 0;
  int32_t index = 0;
  check(abi().get_device_type(tensor, &type));
  if (type == kCpu) return {};
  require(type == kCuda);
  check(abi().get_device_index(tensor, &index));
  return {DeviceKind::cuda, index};
}

// The arguments stay on the stack, untouched, until the call has succeeded.
class BoxedCall {
 public:
  // `out` is the slot of the tensor to write to, if the caller gives one. A call reaches a kernel
  // for the CPU only if all its tensors are there.
  BoxedCall(Slot* stack, std::optional<int> out, bool all_on_cpu)
      : stack_(stack), out_(out), all_on_cpu_(all_on_cpu) {}

  [[nodiscard]] bool writes_to(int slot) const { return out_ == slot; }

  [[nodiscard]] int64_t integer(int slot) const { return std::bit_cast<int64_t>(stack_[slot]); }
  [[nodiscard]] ConstView input(int slot) const { return view_of<const void>(handle(slot)); }
  [[nodiscard]] View writable(int slot) const { return view_of<void>(handle(slot)); }

  [[nodiscard]] std::optional<Slot> optional(int slot) const {
    const auto* value = std::bit_cast<const Slot*>(stack_[slot]);
    return value == nullptr ? std::nullopt : std::optional(*value);
  }

  [[nodiscard]] Dims list(int slot) const {
    std::size_t size = 0;
    check(abi().list_size(handle(slot), &size));
    Dims values;
    for (std::size_t i = 0; i < size; ++i) {
      Slot value = 0;
      check(abi().list_get_item(handle(slot), i, &value));
      values.push_back(std::bit_cast<int64_t>(value));
    }
    return values;
  }

  [[nodiscard]] Dims pair(int slot) const {
    Dims values = list(slot);
    require(values.size() == 2);
    return values;
  }

  // The caller's tensor if there is one, else a new one like this.
  View output(const Dims& shape, const Dims& strides, DType dtype, Device device) {
    if (out_) return writable(*out_);
    const bool on_cpu = device.kind == DeviceKind::cpu;
    Handle tensor = nullptr;
    check(abi().empty_strided(std::ssize(shape), shape.data(), strides.data(), code_of(dtype),
                              on_cpu ? kCpu : kCuda, on_cpu ? -1 : device.index, &tensor));
    result_.reset(tensor);
    void* data = nullptr;
    check(abi().get_mutable_data_ptr(tensor, &data));
    return {data, dtype, shape, strides, on_cpu ? device : device_of(tensor)};
  }

  View output(const Dims& shape, DType dtype, Device device) {
    if (out_) return writable(*out_);
    return output(shape, contiguous_strides(shape), dtype, device);
  }

  // Gives the output's axes the names of an input's, in a PyTorch that has named tensors.
  void name_output_like(int slot) {
    if (unstable().propagate_names == nullptr) return;
    unstable().propagate_names(out_ ? handle(*out_) : result_.get(), handle(slot));
  }

  // Frees the arguments, and puts the result in their place. `kinds` has a letter for each: Tensor,
  // List, Optional or integer.
  void finish(std::string_view kinds) {
    const Handle result = out_ ? handle(*out_) : result_.release();
    for (int slot = 0; slot < std::ssize(kinds); ++slot) {
      if (slot == out_) continue;
      if (kinds[slot] == 'T') abi().delete_tensor_object(handle(slot));
      if (kinds[slot] == 'L') abi().delete_list(handle(slot));
      if (kinds[slot] == 'O') delete std::bit_cast<Slot*>(stack_[slot]);
    }
    stack_[0] = std::bit_cast<Slot>(result);
  }

 private:
  [[nodiscard]] Handle handle(int slot) const { return std::bit_cast<Handle>(stack_[slot]); }

  template <class Void>
  BasicView<Void> view_of(Handle tensor) const {
    int64_t rank = 0;
    int64_t* sizes = nullptr;
    int64_t* strides = nullptr;
    Void* data = nullptr;
    check(abi().get_dim(tensor, &rank));
    check(abi().get_sizes(tensor, &sizes));
    check(abi().get_strides(tensor, &strides));
    if constexpr (std::is_const_v<Void>) {
      check(abi().get_const_data_ptr(tensor, &data));
    } else {
      check(abi().get_mutable_data_ptr(tensor, &data));
    }
    BasicView<Void> view(data, dtype_of_tensor(tensor), Dims(), Dims(),
                         all_on_cpu_ ? Device() : device_of(tensor));
    for (int64_t i = 0; i < rank; ++i) {
      view.shape.push_back(sizes[i]);
      view.strides.push_back(strides[i]);
    }
    return view;
  }

  Slot* stack_;
  std::optional<int> out_;
  bool all_on_cpu_;
  OwnedTensor result_;
};

}  // namespace plica::torch
