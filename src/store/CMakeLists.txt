stint_part(store
  SOURCES archive.cpp attempts.cpp blobs.cpp database.cpp files.cpp migrations.cpp provenance.cpp runs.cpp schema.cpp
          snapshot.cpp store.cpp
  USES controller
  LIBRARIES SQLite::SQLite3)
