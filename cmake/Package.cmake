# `cpack -G DEB` and `cpack -G TGZ`. scripts/package runs both.
set(STINT_MAINTAINER "stint" CACHE STRING "The Maintainer field of the .deb")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME stint-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION "stint asks Slurm for what each task needs, worked out from earlier results,
and stays light on the scheduler. Without Slurm it runs tasks locally.")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageFormat.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER ${STINT_MAINTAINER})
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Many sites build Slurm themselves, and only the examples need Python.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "slurm-client, python3")

# For Notices.cmake: each library whose code is in the program, and a file that tells which package it came from.
function(stint_note_header name library header)
  get_property(folders TARGET ${library} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  find_file(path ${header} HINTS ${folders} NO_CACHE)
  set(CPACK_STINT_LIBRARIES ${CPACK_STINT_LIBRARIES} ${name} ${path} PARENT_SCOPE)
endfunction()
function(stint_note_archive list name archive)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${archive}
                  OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(${list} ${${list}} ${name} ${path} PARENT_SCOPE)
endfunction()
stint_note_header(Boost Boost::filesystem boost/version.hpp)
stint_note_header(CLI11 CLI11::CLI11 CLI/CLI.hpp)
stint_note_header(Eigen Eigen3::Eigen Eigen/Core)
stint_note_header(fmt fmt::fmt fmt/core.h)
stint_note_header(libyaml PkgConfig::yaml yaml.h)
stint_note_header(nlohmann-json nlohmann_json::nlohmann_json nlohmann/json.hpp)
stint_note_header(RapidJSON PkgConfig::rapidjson rapidjson/reader.h)
stint_note_header(spdlog spdlog::spdlog spdlog/spdlog.h)
stint_note_header(SQLite SQLite::SQLite3 sqlite3.h)
stint_note_header(tomlplusplus tomlplusplus::tomlplusplus toml++/toml.h)
stint_note_header(xxHash PkgConfig::xxhash xxhash.h)
stint_note_archive(CPACK_STINT_LIBRARIES libstdc++ libstdc++.a)
stint_note_archive(CPACK_STINT_LIBRARIES libgcc libgcc.a)
stint_note_archive(CPACK_STINT_STATIC_LIBRARIES glibc libc.a)

include(CPack)
