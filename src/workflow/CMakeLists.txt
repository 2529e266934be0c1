stint_part(workflow
  SOURCES amounts.cpp braces.cpp dependencies.cpp home.cpp load.cpp names.cpp params.cpp setting_rules.cpp
          settings.cpp sources.cpp step_reader.cpp
  USES data shell)
