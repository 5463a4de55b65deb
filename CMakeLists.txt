cmake_minimum_required(VERSION 3.25)
project(plica VERSION 0.1.0 LANGUAGES CXX)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(plica_found_nvcc ON)
endif()

option(PLICA_CUDA "Build the CUDA back end" ${plica_found_nvcc})
option(PLICA_PYTHON "Build the Python extension" OFF)
option(PLICA_TESTS "Build the C++ tests" OFF)
option(PLICA_WERROR "Treat warnings as errors" OFF)
set(PLICA_SANITIZE "" CACHE STRING "The value of -fsanitize, for a build without CUDA")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PLICA_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${PLICA_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PLICA_SANITIZE})
endif()

# For code that sees the private headers. Contraction is off because every fused multiply-add is
# written out, which is what makes all instruction sets round alike.
function(plica_internal target)
  target_include_directories(${target} PRIVATE
    ${plica_SOURCE_DIR}/include ${plica_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE PLICA_WITH_CUDA=$<BOOL:${PLICA_CUDA}>)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:
    -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math
    -Wall -Wextra -Wshadow $<$<BOOL:${PLICA_WERROR}>:-Werror>>)
endfunction()

# A file's name says how it is compiled: vector/*.cpp for each instruction set, and cuda* by nvcc.
file(GLOB_RECURSE plica_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER plica_sources EXCLUDE REGEX "/(vector|cuda)/[^/]*$")
add_library(plica ${plica_sources})
add_library(plica::plica ALIAS plica)
# Most of these files are short, and would spend half their time on the same headers.
target_precompile_headers(plica PRIVATE <algorithm> <array> <cmath> <functional> <map> <memory>
  <numeric> <optional> <span> <sstream> <vector>)
# Full optimisation would double their build time.
set_source_files_properties(src/formula/cpu/tape.cpp src/formula/cpu/second_derivative.cpp PROPERTIES
  COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
plica_internal(plica)
target_compile_features(plica PUBLIC cxx_std_20)
target_include_directories(plica PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_source_files_properties(src/runtime/context.cpp PROPERTIES
  COMPILE_DEFINITIONS PLICA_VERSION="${PROJECT_VERSION}")
find_package(Threads REQUIRED)
target_link_libraries(plica PRIVATE Threads::Threads)

include(cmake/instruction_sets.cmake)
include(cmake/metal.cmake)
if(PLICA_CUDA)
  include(cmake/cuda.cmake)
endif()
include(cmake/install.cmake)
if(PLICA_PYTHON)
  add_subdirectory(python)
endif()
if(PLICA_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
