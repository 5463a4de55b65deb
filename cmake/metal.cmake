# The Metal back end only lists work for its caller to submit, so it is built everywhere.
file(GLOB shader_parts CONFIGURE_DEPENDS
  include/plica/math/*.h src/grid/*.h src/metal/*.h src/metal/*.metal)
add_custom_command(OUTPUT metal_source.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=metal_source.cpp
          -P ${CMAKE_CURRENT_LIST_DIR}/assemble_shader.cmake
  DEPENDS ${shader_parts} ${CMAKE_CURRENT_LIST_DIR}/assemble_shader.cmake)
target_sources(plica PRIVATE metal_source.cpp
  src/metal/launch.cpp src/metal/gamma.cpp src/metal/triangle.cpp src/metal/window.cpp
  src/metal/formula.cpp src/metal/source.cpp src/metal/writer.cpp)
# It runs once, and holds all the catalogue's mathematics.
set_source_files_properties(src/metal/source.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
