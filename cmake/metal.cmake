# The Metal back end only lists work for its caller to submit, so it is built everywhere.
file(GLOB_RECURSE shader_parts CONFIGURE_DEPENDS include/plica/math/*.h src/*.h src/*.metal)
add_custom_command(OUTPUT metal_source.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=metal_source.cpp
          -P ${CMAKE_CURRENT_LIST_DIR}/assemble_shader.cmake
  DEPENDS ${shader_parts} ${CMAKE_CURRENT_LIST_DIR}/assemble_shader.cmake)
target_sources(plica PRIVATE metal_source.cpp)
# They run once, and hold all the catalogue's mathematics.
set_source_files_properties(src/formula/metal/tiers.cpp src/sampler/metal/tiers.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
