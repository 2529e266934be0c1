stint_part(store
  SOURCES archive.cpp attempts.cpp database.cpp runs.cpp schema.cpp store.cpp
  USES controller
  LIBRARIES SQLite::SQLite3)
