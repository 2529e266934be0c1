stint_part(base
  SOURCES aside.cpp cluster.cpp diagnostic.cpp error.cpp files.cpp fresh_stat.cpp hash.cpp host.cpp limits.cpp modes.cpp outcome.cpp paths.cpp
          request.cpp stamp.cpp text.cpp units.cpp
  LIBRARIES PkgConfig::xxhash)
