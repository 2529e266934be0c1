cmake_minimum_required(VERSION 3.22)
project(stint VERSION 0.1.0 DESCRIPTION "A workflow runner for Slurm" LANGUAGES C CXX)

option(STINT_TESTS "Build the unit tests and the simulation" OFF)
option(STINT_FUZZ "Build the libFuzzer targets; the `sanitize` preset sets the flags that they need" OFF)
option(STINT_WERROR "Treat warnings as errors" OFF)
option(STINT_BUNDLE "Link libraries into the program, so that compute nodes need only the C library" ON)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
if(STINT_BUNDLE)
  include(cmake/Bundle.cmake)
endif()
include(cmake/Part.cmake)

# Each part links only to parts before it. docs/architecture.md is the map.
foreach(part base expr shell data workflow graph sizing protocol cache controller store job slurm local runner report cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${part}/CMakeLists.txt)
    add_subdirectory(src/${part})
  endif()
endforeach()

if(STINT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STINT_TESTS OR STINT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

include(cmake/Install.cmake)
include(cmake/Reference.cmake)
include(cmake/Package.cmake)
