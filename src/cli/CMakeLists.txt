stint_part(cli
  SOURCES cancel.cpp check.cpp clean.cpp command.cpp completion.cpp config.cpp console.cpp detach.cpp
          dispatch.cpp doctor.cpp each.cpp item_command.cpp item_list.cpp item_sources.cpp ls.cpp run_list.cpp
          explain.cpp failures.cpp foreign_flags.cpp inherited_tools.cpp init.cpp limit.cpp logs.cpp offers.cpp parameters.cpp plan.cpp prepare.cpp
          probe.cpp progress.cpp project.cpp replay.cpp report.cpp reporter.cpp request.cpp results.cpp run_description.cpp sheet.cpp results_for_ci.cpp run.cpp standing.cpp status.cpp
          summary.cpp task_json.cpp terminal.cpp usage.cpp why.cpp workers.cpp
  USES report runner
  LIBRARIES CLI11::CLI11 spdlog::spdlog)
stint_embed(stint_cli starter.toml)
set_property(SOURCE dispatch.cpp PROPERTY COMPILE_DEFINITIONS STINT_VERSION="${PROJECT_VERSION}")

add_executable(stint ../main.cpp)
target_link_libraries(stint PRIVATE stint_cli)
set_target_properties(stint PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Writes the JSON Schema and the lists of keys and flags in the manual. It is not installed.
add_executable(write_reference reference/main.cpp reference/pages.cpp reference/schema.cpp)
target_link_libraries(write_reference PRIVATE stint_cli)
set_target_properties(write_reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
