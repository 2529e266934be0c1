stint_part(cache
  SOURCES audience.cpp contents.cpp entry.cpp key.cpp lease.cpp names.cpp programs.cpp recipe.cpp store.cpp trim.cpp
  USES protocol shell)
