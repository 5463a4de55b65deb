include(FetchContent)
set(INSTALL_GTEST OFF)
FetchContent_Declare(GTest
  GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.15.2 GIT_SHALLOW ON
  FIND_PACKAGE_ARGS)
FetchContent_MakeAvailable(GTest)

add_executable(plica_tests api_test.cpp functions_test.cpp released_test.cpp tiles_test.cpp
  grid_test.cpp plan_test.cpp samplers_test.cpp threads_test.cpp)
plica_internal(plica_tests)
# It inlines every thread routine, which takes minutes to optimise.
set_source_files_properties(grid_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(plica_tests PRIVATE plica GTest::gtest_main)
add_test(NAME library COMMAND plica_tests)

add_executable(bad_instruction_set_test bad_instruction_set_test.cpp)
plica_internal(bad_instruction_set_test)
target_link_libraries(bad_instruction_set_test PRIVATE plica GTest::gtest_main)
add_test(NAME bad_instruction_set COMMAND bad_instruction_set_test)
set_tests_properties(bad_instruction_set PROPERTIES ENVIRONMENT PLICA_CPU=abacus)

foreach(set IN ITEMS avx2 avx512)
  if(TARGET plica_${set})
    # Whatever such an object shared with others could end up on a processor that lacks the set.
    add_test(NAME ${set}_shares_no_code COMMAND ${CMAKE_NM} --defined-only -C $<TARGET_OBJECTS:plica_${set}>
      COMMAND_EXPAND_LISTS)
    set_tests_properties(${set}_shares_no_code PROPERTIES FAIL_REGULAR_EXPRESSION " [TW] ")
  endif()
endforeach()

add_executable(plica_fuzz EXCLUDE_FROM_ALL fuzz.cpp)
plica_internal(plica_fuzz)
target_link_libraries(plica_fuzz PRIVATE plica -fsanitize=fuzzer)

# These are built elsewhere. The target is for clang-tidy.
add_library(test_helpers OBJECT EXCLUDE_FROM_ALL ../python/sweeps/sweep_reference.cpp ../metal/dispatch.cpp
  ../../examples/cpp/patches.cpp ../../examples/cpp/own_loop.cpp)
plica_internal(test_helpers)

if(TARGET plica_cuda)
  # Where a template calls a device function from the host, nvcc silently puts a call to exit.
  add_test(NAME cuda_never_exits COMMAND ${CMAKE_NM} --undefined-only $<TARGET_OBJECTS:plica_cuda>
    COMMAND_EXPAND_LISTS)
  set_tests_properties(cuda_never_exits PROPERTIES FAIL_REGULAR_EXPRESSION " U exit")
endif()
