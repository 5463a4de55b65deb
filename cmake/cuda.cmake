# Machine code for Ampere and Hopper, and PTX for whatever comes after.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

add_library(plica_cuda OBJECT
  src/cuda/device.cpp
  src/cuda/gamma.cu src/cuda/formula.cu src/cuda/triangle.cu src/cuda/packing.cu
  src/cuda/window.cu src/cuda/general_window.cu src/cuda/filter.cu)
# Each function has a translation unit of its own, so that they compile side by side.
foreach(name IN LISTS plica_functions)
  file(CONFIGURE OUTPUT generated/${name}.cu CONTENT "#include \"cuda/formula_kernels.cuh\"
template plica::cuda::FormulaKernel plica::cuda::kernel_of<plica::plan::entries::${name}>(Pass, bool);
")
  target_sources(plica_cuda PRIVATE ${PROJECT_BINARY_DIR}/generated/${name}.cu)
endforeach()
plica_internal(plica_cuda)
set_target_properties(plica_cuda PROPERTIES
  CUDA_VISIBILITY_PRESET hidden CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
target_include_directories(plica_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(plica_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:
  -std=c++20 --fmad=false --expt-relaxed-constexpr -Xfatbin=-compress-all
  $<$<BOOL:${PLICA_WERROR}>:--Werror=all-warnings>>)
target_sources(plica PRIVATE $<TARGET_OBJECTS:plica_cuda>)

# The static runtime loads the driver at first use, so the library also works without one.
target_link_libraries(plica PRIVATE CUDA::cudart_static)
