stint_part(base
  SOURCES diagnostic.cpp error.cpp files.cpp hash.cpp host.cpp outcome.cpp paths.cpp request.cpp text.cpp
          units.cpp
  LIBRARIES PkgConfig::xxhash)
