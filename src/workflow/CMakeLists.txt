stint_part(workflow
  SOURCES amounts.cpp dependencies.cpp load.cpp names.cpp params.cpp settings.cpp sources.cpp step_reader.cpp
  USES data shell)
