stint_part(workflow
  SOURCES amounts.cpp dependencies.cpp file_scopes.cpp foreign_syntax.cpp home.cpp item.cpp keys.cpp load.cpp misspellings.cpp names.cpp
          params.cpp parts.cpp rereading.cpp setting_reader.cpp settings.cpp sources.cpp step_reader.cpp tables.cpp
          unused_params.cpp worker_reader.cpp
  USES data shell)
