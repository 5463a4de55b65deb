if(DEFINED CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  enable_language(CUDA)
else()
  # The cards that are here. Without one, Turing, whose PTX every later card can compile.
  set(CMAKE_CUDA_ARCHITECTURES 75)
  enable_language(CUDA)
  if(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    string(REPLACE "-real" "" CMAKE_CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
  endif()
endif()
find_package(CUDAToolkit 12.5 REQUIRED)

add_library(plica_cuda OBJECT
  src/cuda/device.cpp
  src/cuda/gamma.cu src/cuda/formula.cu src/cuda/triangle.cu src/cuda/packing.cu
  src/cuda/window.cu src/cuda/general_window.cu src/cuda/filter.cu src/cuda/centred_filter.cu)
# Each function has a translation unit of its own, so that they compile side by side.
foreach(name IN LISTS plica_functions)
  file(CONFIGURE OUTPUT generated/${name}.cu CONTENT "#include \"cuda/formula_kernels.cuh\"
template plica::cuda::FormulaKernel plica::cuda::kernel_of<plica::plan::entries::${name}>(Pass, bool);
")
  target_sources(plica_cuda PRIVATE ${PROJECT_BINARY_DIR}/generated/${name}.cu)
endforeach()
plica_internal(plica_cuda)
target_compile_definitions(plica_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:PLICA_DEVICE_ONLY>)
set_target_properties(plica_cuda PROPERTIES
  CUDA_VISIBILITY_PRESET hidden CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
target_include_directories(plica_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(plica_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:
  -std=c++20 --fmad=false --expt-relaxed-constexpr -Xfatbin=-compress-all
  $<$<BOOL:${PLICA_WERROR}>:--Werror=all-warnings>>)
target_sources(plica PRIVATE $<TARGET_OBJECTS:plica_cuda>)

# The static runtime loads the driver at first use, so the library also works without one.
target_link_libraries(plica PRIVATE CUDA::cudart_static)
