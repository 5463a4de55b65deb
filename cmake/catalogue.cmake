# Derives from the catalogue what the preprocessor cannot: `plica_functions`, the list of its names,
# and entries.h, which includes all their mathematics and fails to compile if one is not listed.
set(catalogue ${PROJECT_SOURCE_DIR}/include/plica/catalogue.h)
file(GLOB entry_files CONFIGURE_DEPENDS include/plica/math/functions/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${catalogue} ${entry_files})

file(READ ${catalogue} text)
string(REGEX MATCHALL "\n  X\\([a-z_0-9]+" plica_functions "${text}")
list(TRANSFORM plica_functions REPLACE "\n  X\\(" "")

set(includes "")
set(checks "")
foreach(path IN LISTS entry_files)
  cmake_path(GET path FILENAME name)
  string(APPEND includes "#include \"plica/math/functions/${name}\"\n")
  # An entry is a struct that has an example.
  file(STRINGS ${path} lines REGEX "^struct |constexpr Example")
  foreach(line IN LISTS lines)
    if(line MATCHES "^struct ([A-Za-z0-9]+)")
      set(entry ${CMAKE_MATCH_1})
    elseif(line MATCHES "constexpr Example")
      string(APPEND checks "static_assert(plica::plan::kListed<plica::math::${entry}>, "
        "\"${entry} is missing from plica/catalogue.h\");\n")
    endif()
  endforeach()
endforeach()
file(CONFIGURE OUTPUT generated/entries.h
  CONTENT "#pragma once\n${includes}#include \"plan/listed.h\"\n${checks}")
