#include <doctest/doctest.h>

#include "stint/sizing/gpu_meter.hpp"
#include "support/seeded_totals.hpp"

namespace stint::sizing {
namespace {

using namespace stint::testing;

TEST_CASE("noisy totals give each step's cost, and differences among them would not") {
  int close = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const auto totals = seeded_totals(seed, 50);
    close += worst_error(totals) < 0.1 ? 1 : 0;
    CHECK(worst_error(totals) < 0.2);
    CHECK(worst_error(with_differences(totals)) > 0.3);
  }
  CHECK(close >= 17);
}

TEST_CASE("no cost is negative") {
  const std::vector<Total> totals{{{{1, 1}}, 10}, {{{1, 1}, {2, 1}}, 9}};
  CHECK(fit_cost(totals, 2)->amount == 0);
  CHECK(fit_cost(totals, 1)->amount == doctest::Approx(9.45).epsilon(0.01));
  CHECK_FALSE(fit_cost(totals, 3));
}

TEST_CASE("of steps that always run together, each may cost all of their total") {
  const std::vector<Total> totals{
      {{{0, 1}}, 1}, {{{0, 1}, {1, 1}, {2, 1}}, 13}, {{{0, 1}, {1, 2}, {2, 2}}, 25}};
  for (const std::uint64_t kind : {1, 2}) {
    CHECK_FALSE(fit_cost(totals, kind)->is_determined);
    CHECK(fit_cost(totals, kind)->amount == doctest::Approx(12));
  }
}

/// One device of 40,000M, whose driver takes 500M. It is read four times a second.
struct Device {
  Device() { run(1, 0); }

  void start(int member, std::uint64_t kind, std::int64_t expected = 18'000) {
    meter.start(member,
                {.is_shared = true,
                 .mem = ExpectedUse::exactly(Mebibytes(expected)),
                 .kind = 100 + kind,
                 .devices = {0}},
                now);
  }
  void run(int seconds, std::int64_t held) {
    for (int i = 0; i < 4 * seconds; ++i) {
      now += Duration(0.25);
      meter.note_device(
          0, {Mebibytes(40'000), Mebibytes(500 + held), Mebibytes(39'500 - held), held > 0 ? 0.5 : 0}, now);
    }
  }
  std::int64_t end(int member) { return meter.end(member, now).use.peak.value_or(Mebibytes(-1)).count(); }

  GpuMeter meter;
  Instant now;
};

TEST_CASE_FIXTURE(Device, "a task alone used the most that was seen, less the driver's") {
  start(0, 1);
  run(2, 3000);
  run(2, 0);
  const GpuMeter::Account account = meter.end(0, now);
  CHECK(account.use.peak == Mebibytes(3000));
  CHECK(*account.use.busy == doctest::Approx(0.25).epsilon(0.1));
  CHECK(account.use.device_mem == Mebibytes(40'000));
  CHECK_FALSE(account.had_company);
}

TEST_CASE_FIXTURE(Device, "a reading that may be from before a task is not its own") {
  start(0, 1);
  run(2, 30'000);
  end(0);
  start(1, 2);
  meter.note_device(0, {Mebibytes(40'000), Mebibytes(30'500), Mebibytes(9500), 1}, now);
  run(2, 1000);
  CHECK(end(1) == 1000);
}

TEST_CASE_FIXTURE(Device, "a task that was hardly seen is not said to have used nothing") {
  start(0, 1);
  CHECK(end(0) == -1);
  start(1, 1);
  run(2, 0);
  CHECK(end(1) == 0);
}

TEST_CASE_FIXTURE(Device,
                  "neighbours are told apart by their totals, but not by those from while one started") {
  start(0, 1);
  run(20, 4000);
  start(1, 2);
  run(1, 4000);
  start(2, 2);
  run(1, 4000);
  run(30, 20'000);
  CHECK(end(1) == 8000);
  CHECK(end(2) == 8000);
  CHECK(end(0) == 4000);
}

TEST_CASE_FIXTURE(Device,
                  "neighbours that cannot be told apart are charged the whole total, or stay unmeasured") {
  start(0, 1);
  start(1, 2, 5000);
  run(10, 6000);
  CHECK(end(0) == 6000);
  CHECK(end(1) == -1);
}

TEST_CASE_FIXTURE(Device,
                  "listed processes outrank totals, and only a stranger leaves doubt about the others") {
  for (const int member : {0, 1, 2}) start(member, 1);
  meter.note_processes(0, Mebibytes(9000));
  run(10, 39'000);
  CHECK(end(1) == 0);
  meter.note_stranger(0);
  const GpuMeter::Account account = meter.end(0, now);
  CHECK(account.use.peak == Mebibytes(9000));
  CHECK(account.was_full);
  CHECK(end(2) == 13'000);
}

}  // namespace
}  // namespace stint::sizing
