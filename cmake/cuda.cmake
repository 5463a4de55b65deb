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

file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS src/*.cu)
add_library(plica_cuda OBJECT src/runtime/cuda/device.cpp ${cuda_sources})
set(shards 12)  # see formula/cuda/kernels.cuh
foreach(shard RANGE 1 ${shards})
  file(CONFIGURE OUTPUT generated/formulas_${shard}.cu CONTENT "#include \"formula/cuda/kernels.cuh\"
template plica::cuda::FormulaKernel plica::cuda::kernel_in_shard<${shard} - 1>(Function, Pass, bool);
")
  target_sources(plica_cuda PRIVATE ${PROJECT_BINARY_DIR}/generated/formulas_${shard}.cu)
endforeach()
plica_internal(plica_cuda)
target_compile_definitions(plica_cuda PRIVATE
  PLICA_SHARDS=${shards} $<$<COMPILE_LANGUAGE:CUDA>:PLICA_DEVICE_ONLY>)
set_target_properties(plica plica_cuda PROPERTIES
  CUDA_VISIBILITY_PRESET hidden CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
target_include_directories(plica_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(plica_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:
  -std=c++20 --fmad=false --expt-relaxed-constexpr -Xfatbin=-compress-all
  $<$<BOOL:${PLICA_WERROR}>:--Werror=all-warnings>>)
target_sources(plica PRIVATE $<TARGET_OBJECTS:plica_cuda>)

# The static runtime loads the driver at first use, so the library also works without one.
target_link_libraries(plica PRIVATE CUDA::cudart_static)
