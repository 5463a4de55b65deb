cmake_minimum_required(VERSION 3.25)
project(plica_examples LANGUAGES CXX)

set(PLICA_SOURCE "" CACHE PATH "A checkout of plica to build along, in place of an installed one")
option(EXAMPLES_CUDA "Build the CUDA example too" OFF)

if(PLICA_SOURCE)
  add_subdirectory(${PLICA_SOURCE} plica)
else()
  find_package(plica 0.1 REQUIRED)
endif()

add_executable(patches patches.cpp)
target_link_libraries(patches PRIVATE plica::plica)

add_executable(own_loop own_loop.cpp)
target_link_libraries(own_loop PRIVATE plica::math)

if(EXAMPLES_CUDA)
  enable_language(CUDA)
  add_executable(stream stream.cu)
  target_compile_options(stream PRIVATE -std=c++20)
  target_link_libraries(stream PRIVATE plica::plica)
endif()
