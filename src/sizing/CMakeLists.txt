stint_part(sizing
  SOURCES axis.cpp constraint.cpp forecast.cpp gpu_meter.cpp inventory.cpp job_limits.cpp
          ladder.cpp model.cpp occupancy.cpp offers.cpp pool.cpp pool_replay.cpp probes.cpp
          replay.cpp shortfall.cpp totals.cpp trace.cpp trend.cpp
  USES base expr data protocol
  LIBRARIES Eigen3::Eigen)

add_executable(bench_offers EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/offers.cpp)
target_link_libraries(bench_offers PRIVATE stint_sizing)

add_executable(bench_totals EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/totals.cpp)
target_include_directories(bench_totals PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(bench_totals PRIVATE stint_sizing)
