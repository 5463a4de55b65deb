# cmake -DROOT=<the project> -DOUTPUT=<file> -P assemble_shader.cmake
# Writes metal::fixed_source(): kernels.metal, with each of plica's headers in place of its first #include.

cmake_minimum_required(VERSION 3.25)

function(expand path result)
  if(path MATCHES "^plica/")
    file(READ ${ROOT}/include/${path} text)
  else()
    file(READ ${ROOT}/src/${path} text)
  endif()
  string(REPLACE "#pragma once\n" "" text "${text}")
  while(text MATCHES "#include \"([^\"]+)\"\n")
    set(line "${CMAKE_MATCH_0}")
    set(header ${CMAKE_MATCH_1})
    set(inlined "")
    get_property(seen GLOBAL PROPERTY seen_${header})
    if(NOT seen AND NOT header MATCHES "target_cpp")
      set_property(GLOBAL PROPERTY seen_${header} ON)
      expand(${header} inlined)
    endif()
    string(REPLACE "${line}" "${inlined}" text "${text}")
  endwhile()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

expand(metal/kernels.metal shader)
file(WRITE ${OUTPUT} "#include \"metal/launch.h\"\n"
  "std::string_view plica::metal::fixed_source() { return R\"shader(${shader})shader\"; }\n")
