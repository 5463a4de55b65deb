find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  plica/_native/module.cpp plica/_native/metal.cpp plica/_native/numpy.cpp
  plica/_native/operators.cpp plica/_native/call.cpp plica/_native/described.cpp
  plica/_native/dlpack.cpp plica/_native/mapped_files.cpp plica/jax/_native/handler.cpp
  plica/torch/_native/abi.cpp plica/torch/_native/drop_in.cpp plica/torch/_native/tensors.cpp)
# As one file it compiles in a quarter of the time.
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX ^nanobind-static)
set_target_properties(${targets} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(_core PRIVATE plica ../src)
target_compile_definitions(_core PRIVATE PLICA_WITH_CUDA=$<BOOL:${PLICA_CUDA}>)
target_compile_options(_core PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:${PLICA_WERROR}>:-Werror>)
target_precompile_headers(_core PRIVATE <nanobind/nanobind.h> <algorithm> <sstream> <vector>)
target_link_libraries(_core PRIVATE plica Python::NumPy ${CMAKE_DL_LIBS})
if(PLICA_CUDA)
  target_sources(_core PRIVATE plica/_native/cuda_memory.cpp)
  target_link_libraries(_core PRIVATE CUDA::cudart_static)
endif()
if(LINUX)
  # Keeps plica's CUDA runtime apart from any other in the process.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core LIBRARY DESTINATION plica COMPONENT python)
install(FILES ../include/plica/math.h ../include/plica/catalogue.h
  DESTINATION plica/include/plica COMPONENT python)
install(DIRECTORY ../include/plica/math DESTINATION plica/include/plica COMPONENT python)
