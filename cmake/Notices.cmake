# Adds the licence notices of the libraries in the program to a staged package. Each is the copyright file of the
# Debian package that the library came from, on the machine that builds.
set(folder ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share/doc/stint/licenses)
set(index "The program holds code from these libraries. Each has its notice in this folder.\n\n")
set(libraries ${CPACK_STINT_LIBRARIES})
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  list(APPEND libraries ${CPACK_STINT_STATIC_LIBRARIES})
endif()

while(libraries)
  list(POP_FRONT libraries name file)
  file(REAL_PATH ${file} file)
  execute_process(COMMAND dpkg-query --search ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" package "${owner}")
  set(notice /usr/share/doc/${package}/copyright)
  if(NOT package OR NOT EXISTS ${notice})
    message(FATAL_ERROR "There is no licence notice for ${name}: ${file} is in no Debian package that has one")
  endif()
  execute_process(COMMAND dpkg-query --show "--showformat=\${source:Package} \${source:Version}\n" ${package}
                  OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[^\n]+" source "${source}")
  string(APPEND index "${name}: from the source package ${source}\n")
  file(READ ${notice} text)
  file(WRITE ${folder}/${name} "${text}")

  # Debian keeps the texts of the usual licences in one place, which other systems lack.
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" cited "${text}")
  foreach(licence IN LISTS cited)
    if(EXISTS ${licence})
      cmake_path(GET licence FILENAME licence_name)
      file(READ ${licence} text)
      file(WRITE ${folder}/common-licenses/${licence_name} "${text}")
    endif()
  endforeach()
endwhile()

file(WRITE ${folder}/README "${index}\nWhat they cite from /usr/share/common-licenses is in common-licenses/.\n")
