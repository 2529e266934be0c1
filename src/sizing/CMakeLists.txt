stint_part(sizing
  SOURCES axis.cpp constraint.cpp forecast.cpp inventory.cpp job_limits.cpp
          ladder.cpp model.cpp offers.cpp probes.cpp
          replay.cpp shortfall.cpp trace.cpp trend.cpp
  USES base expr data
  LIBRARIES Eigen3::Eigen)

add_executable(bench_offers EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/offers.cpp)
target_link_libraries(bench_offers PRIVATE stint_sizing)
