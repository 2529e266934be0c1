# The JSON Schema and the man pages are written by a program of this build, from its own keys and flags.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Cross-compiling, so the JSON Schema and the man pages are left out")
  return()
endif()

set(schema ${PROJECT_BINARY_DIR}/stint.schema.json)
add_custom_command(OUTPUT ${schema} COMMAND write_reference schema ${schema} DEPENDS write_reference)
install(FILES ${schema} DESTINATION ${CMAKE_INSTALL_DATADIR}/stint)

find_program(SCDOC scdoc)
if(SCDOC)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
  foreach(page stint.1 stint.toml.5)
    set(source ${PROJECT_SOURCE_DIR}/man/${page}.scd)
    set(built ${PROJECT_BINARY_DIR}/man/${page})
    add_custom_command(OUTPUT ${built} COMMAND write_reference ${source} ${built}.scd
                       COMMAND ${SCDOC} < ${built}.scd > ${built} DEPENDS ${source} write_reference)
    string(REGEX MATCH "[0-9]$" section ${page})
    install(FILES ${built} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
    list(APPEND pages ${built})
  endforeach()
else()
  message(STATUS "No scdoc, so the man pages are left out")
endif()
add_custom_target(reference DEPENDS ${schema} ${pages})
add_dependencies(stint reference)

# The pages in docs/ are read in the repository too, so they hold their tables. This brings those up to date.
add_custom_target(manual WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/docs
                  COMMAND write_reference workflow.md workflow.md COMMAND write_reference settings.md settings.md
                  COMMAND write_reference workers.md workers.md COMMAND write_reference parts.md parts.md)
