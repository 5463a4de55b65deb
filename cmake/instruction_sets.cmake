set(formula_sources src/formula/cpu/vector/formulas.cpp src/formula/cpu/vector/iterations.cpp
  src/sampler/cpu/vector/samplers.cpp)

# Compiles the vector kernels once more, with the flags of one instruction set.
function(plica_instruction_set name)
  add_library(plica_${name} OBJECT
    src/runtime/cpu/vector/kernels.cpp src/runtime/cpu/vector/copy_kernels.cpp ${formula_sources})
  plica_internal(plica_${name})
  target_compile_definitions(plica_${name} PRIVATE
    PLICA_SET="${name}" PLICA_SET_${name}
    PLICA_KERNELS=kKernels_${name} PLICA_FORMULA_KERNELS=kFormulas_${name}
    PLICA_ITERATIONS=kIterations_${name} PLICA_SAMPLER_KERNELS=kSamplers_${name}
    PLICA_COPY_KERNELS=kCopyKernels_${name})
  # Optimised in every build type: a shared helper that is not inlined would be compiled with these
  # flags, and the linker could then give it to a processor that lacks them.
  target_compile_options(plica_${name} PRIVATE -O3 -Wno-psabi ${ARGN})
  # GCC would keep a struct of a few lanes in memory, and copy it whole.
  target_compile_options(plica_${name} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:--param=sra-max-scalarization-size-Ospeed=4096>)
  if(PLICA_SANITIZE)
    # These checks make each set take many minutes to compile. The scalar one has the same source.
    target_compile_options(plica_${name} PRIVATE -O1 -fno-sanitize-address-use-after-scope
      $<$<NOT:$<STREQUAL:${name},scalar>>:-fno-sanitize=undefined>
      $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link>)
  endif()
  target_sources(plica PRIVATE $<TARGET_OBJECTS:plica_${name}>)
endfunction()

plica_instruction_set(scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  plica_instruction_set(avx2 -mavx2 -mfma -mf16c -mtune=haswell)
  plica_instruction_set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c -mtune=skylake-avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  plica_instruction_set(neon)
endif()

# The scalar set spends its time in the C library's fma, so the build need not spend its own.
set_source_files_properties(${formula_sources} PROPERTIES
  COMPILE_OPTIONS $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,plica_scalar>:-O1>)
