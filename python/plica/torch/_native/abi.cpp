#include "torch/_native/abi.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace plica::torch {

void load(const char* library, const char* propagate_names, const char* has_callbacks,
          const char* is_nonzero) {
  Abi& loaded = loaded_abi;
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) throw std::runtime_error(std::string(library) + " is not loaded");
  const auto find = [handle]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    return function != nullptr;
  };
  const auto need = [&](auto& function, const char* name) {
    if (!find(function, name)) throw std::runtime_error(std::string("this PyTorch lacks ") + name);
  };
  need(loaded.get_dim, "aoti_torch_get_dim");
  need(loaded.get_sizes, "aoti_torch_get_sizes");
  need(loaded.get_strides, "aoti_torch_get_strides");
  need(loaded.get_dtype, "aoti_torch_get_dtype");
  need(loaded.get_device_type, "aoti_torch_get_device_type");
  need(loaded.get_device_index, "aoti_torch_get_device_index");
  need(loaded.get_const_data_ptr, "torch_get_const_data_ptr");
  need(loaded.get_mutable_data_ptr, "torch_get_mutable_data_ptr");
  need(loaded.empty_strided, "aoti_torch_empty_strided");
  need(loaded.full, "aoti_torch_aten_full");
  need(loaded.delete_tensor_object, "aoti_torch_delete_tensor_object");
  need(loaded.list_size, "torch_list_size");
  need(loaded.list_get_item, "torch_list_get_item");
  need(loaded.delete_list, "torch_delete_list");
  need(loaded.library_init_impl, "aoti_torch_library_init_impl");
  need(loaded.library_impl, "torch_library_impl");
  need(loaded.delete_library_object, "aoti_torch_delete_library_object");
  need(loaded.call_dispatcher, "torch_call_dispatcher");
  need(loaded.record_function_start, "aoti_record_function_start");
  need(loaded.record_function_end, "aoti_record_function_end");
  need(loaded.parallel_for, "torch_parallel_for");
  find(loaded.get_current_cuda_stream, "aoti_torch_get_current_cuda_stream");
  find(loaded_unstable.propagate_names, propagate_names);
  find(loaded_unstable.has_callbacks, has_callbacks);
  find(loaded_unstable.is_nonzero, is_nonzero);
}

void parallel_for(int64_t count, int64_t grain, RangeTask task, void* state) {
  if (abi().parallel_for(0, count, grain, task, state) != 0) {
    throw std::runtime_error("PyTorch's parallel_for failed");
  }
}

}  // namespace plica::torch
