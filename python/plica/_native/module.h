// The parts of plica._core. Each adds its names to the module.
#pragma once

#include <nanobind/nanobind.h>

namespace plica::python {

void add_cuda_memory(nanobind::module_& module);  // GPU memory for `plica check`
void add_described(nanobind::module_& module);    // `call`, for a library described in Python
void add_dlpack(nanobind::module_& module);
void add_metal(nanobind::module_& module);      // the Metal back end's host side
void add_numpy(nanobind::module_& module);      // `on_ndarrays`, and the ufuncs
void add_operators(nanobind::module_& module);  // `operators()`, in plain Python values
void add_xla(nanobind::module_& module);

}  // namespace plica::python

namespace plica::torch {

// `on_tensors` and its helpers, which run operators without the dispatcher.
void add_tensors(nanobind::module_& module);

}  // namespace plica::torch
