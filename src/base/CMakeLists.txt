stint_part(base
  SOURCES aside.cpp cluster.cpp diagnostic.cpp error.cpp files.cpp fresh_stat.cpp hash.cpp host.cpp limits.cpp long_hash.cpp modes.cpp outcome.cpp paths.cpp
          request.cpp stamp.cpp text.cpp units.cpp
  LIBRARIES PkgConfig::xxhash)

# stint_add_xxh3_update(FUNCTION [flag...]) compiles the loop that hashes whole files. It is optimised in every
# build, since tests give it gigabytes.
function(stint_add_xxh3_update name)
  add_library(${name} OBJECT xxh3_update.c)
  target_include_directories(${name} SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
  target_compile_definitions(${name} PRIVATE STINT_UPDATE=${name})
  target_compile_options(${name} PRIVATE -O2 ${ARGN})
  target_sources(stint_base PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

stint_add_xxh3_update(stint_xxh3_update)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  stint_add_xxh3_update(stint_xxh3_update_avx2 -mavx2)
  set_property(SOURCE long_hash.cpp PROPERTY COMPILE_DEFINITIONS STINT_HAS_AVX2_UPDATE)
endif()
