# cmake -DROOT=<the project> -DOUTPUT=<file> -P assemble_shader.cmake
# Writes metal::fixed_source(): the headers that each kernels.metal includes, and then all entry points.

cmake_minimum_required(VERSION 3.25)

function(expand text result)
  string(REPLACE "#pragma once\n" "" text "${text}")
  while(text MATCHES "#include \"([^\"]+)\"\n")
    set(line "${CMAKE_MATCH_0}")
    set(header ${CMAKE_MATCH_1})
    set(inlined "")
    get_property(seen GLOBAL PROPERTY seen_${header})
    if(NOT seen AND NOT header MATCHES "target_cpp")
      set_property(GLOBAL PROPERTY seen_${header} ON)
      find_file(path_of_${header} ${header} PATHS ${ROOT}/include ${ROOT}/src NO_DEFAULT_PATH REQUIRED)
      file(READ ${path_of_${header}} inlined)
      expand("${inlined}" inlined)
    endif()
    string(REPLACE "${line}" "${inlined}" text "${text}")
  endwhile()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE tables RELATIVE ${ROOT}/src ${ROOT}/src/*/kernels.metal)
list(PREPEND tables runtime/metal/entry_points.metal)
# The headers go first, before the entry points' using-directives.
foreach(table IN LISTS tables)
  file(STRINGS ${ROOT}/src/${table} lines REGEX "^#include")
  list(JOIN lines "\n" lines)
  expand("${lines}\n" headers)
  string(APPEND shader "${headers}")
endforeach()
foreach(table IN LISTS tables)
  file(READ ${ROOT}/src/${table} text)
  expand("${text}" entry_points)
  string(APPEND shader "${entry_points}")
endforeach()
file(WRITE ${OUTPUT} "#include \"runtime/metal/launch.h\"\n"
  "std::string_view plica::metal::fixed_source() { return R\"shader(${shader})shader\"; }\n")
