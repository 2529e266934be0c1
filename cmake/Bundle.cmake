# Compute nodes run a bare copy of the program, and often have fewer libraries than the login node.
# So each library gets a stand-in that puts its code into the program; stint_part links to those.

# stint_stand_in(LIBRARY [DEFINITIONS name...] [LIBRARIES item...]) keeps only LIBRARY's headers.
function(stint_stand_in library)
  cmake_parse_arguments(ARG "" "" "DEFINITIONS;LIBRARIES" ${ARGN})
  string(MAKE_C_IDENTIFIER bundled_${library} name)
  add_library(${name} INTERFACE IMPORTED)
  get_property(headers TARGET ${library} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(${name} INTERFACE ${headers})
  target_compile_definitions(${name} INTERFACE ${ARG_DEFINITIONS})
  target_link_libraries(${name} INTERFACE ${ARG_LIBRARIES})
  set_property(TARGET ${library} PROPERTY STINT_STAND_IN ${name})
endfunction()

# stint_use_archive(LIBRARY SHARED-FILE [item...]) takes the archive that lies beside the shared library,
# since one from elsewhere may not match the headers. Without one, it adds to `stint_missing_archives`.
function(stint_use_archive library shared)
  string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive "${shared}")
  if(archive MATCHES "\\.a$" AND EXISTS "${archive}")
    get_property(definitions TARGET ${library} PROPERTY INTERFACE_COMPILE_DEFINITIONS)
    stint_stand_in(${library} DEFINITIONS ${definitions} LIBRARIES ${archive} ${ARGN})
  else()
    set(stint_missing_archives ${stint_missing_archives} ${library} PARENT_SCOPE)
  endif()
endfunction()

# Distributions ship no archive of fmt. Header-only, it would add seconds to every source file.
get_property(fmt_headers TARGET fmt::fmt PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
get_property(fmt_definitions TARGET fmt::fmt PROPERTY INTERFACE_COMPILE_DEFINITIONS)
add_library(compiled_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/compiled_fmt.cpp)
target_include_directories(compiled_fmt SYSTEM PRIVATE ${fmt_headers})
stint_stand_in(fmt::fmt DEFINITIONS ${fmt_definitions} LIBRARIES compiled_fmt)

# One source file includes each of these, so header-only costs little.
stint_stand_in(spdlog::spdlog DEFINITIONS SPDLOG_FMT_EXTERNAL LIBRARIES Threads::Threads)
stint_stand_in(tomlplusplus::tomlplusplus)
stint_stand_in(PkgConfig::xxhash DEFINITIONS XXH_INLINE_ALL)

stint_use_archive(SQLite::SQLite3 "${SQLite3_LIBRARIES}" Threads::Threads ${CMAKE_DL_LIBS} m)
stint_use_archive(PkgConfig::yaml "${yaml_LINK_LIBRARIES}")
get_property(boost_filesystem TARGET Boost::filesystem PROPERTY LOCATION)
stint_use_archive(Boost::filesystem "${boost_filesystem}")

include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" STINT_HAS_STATIC_RUNTIME)
if(STINT_HAS_STATIC_RUNTIME)
  add_link_options(-static-libstdc++ -static-libgcc)
else()
  list(APPEND stint_missing_archives libstdc++)
endif()
# A shared library that nothing calls, as Boost's may be, is then not needed to start.
add_link_options(LINKER:--as-needed)

if(stint_missing_archives)
  message(STATUS "No archive, so compute nodes need the shared library: ${stint_missing_archives}")
endif()
