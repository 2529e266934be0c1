# stint_part(NAME SOURCES file... [USES part...] [LIBRARIES target...]) makes the library stint_NAME.
function(stint_part name)
  cmake_parse_arguments(PART "" "" "SOURCES;USES;LIBRARIES" ${ARGN})
  list(TRANSFORM PART_USES PREPEND stint_)
  add_library(stint_${name} STATIC ${PART_SOURCES})
  target_include_directories(stint_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(stint_${name} PUBLIC ${PART_USES} fmt::fmt PRIVATE ${PART_LIBRARIES})
endfunction()
