stint_part(workflow
  SOURCES amounts.cpp dependencies.cpp habits.cpp home.cpp load.cpp misspellings.cpp names.cpp params.cpp
          setting_rules.cpp settings.cpp site_budget.cpp sources.cpp step_reader.cpp unused_params.cpp
  USES data shell)
