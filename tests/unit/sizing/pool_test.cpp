#include <doctest/doctest.h>

#include "stint/sizing/occupancy.hpp"
#include "stint/sizing/replay.hpp"

namespace stint::sizing {
namespace {

using Devices = std::vector<int>;

ExpectedUse exactly(std::int64_t mib) { return ExpectedUse::exactly(Mebibytes(mib)); }
ExpectedUse about(std::int64_t mean, std::int64_t deviation, std::int64_t request) {
  return {Mebibytes(mean), Mebibytes(deviation), Mebibytes(request)};
}

int admitted(Pool pool, const ExpectedUse& use, std::int64_t capacity) {
  int count = 0;
  for (; pool.admits(use, Mebibytes(capacity)); ++count) pool.add(use);
  return count;
}

TEST_CASE("tasks share one margin, which is never more than their own would be") {
  CHECK(admitted(Pool(), exactly(1000), 10'000) == 10);
  CHECK(admitted(Pool(), about(1000, 500, 3000), 100'000) == 95);
  CHECK(admitted(Pool(Pool::gpu_caution), about(1000, 500, 3000), 100'000) == 85);
  CHECK(admitted(Pool(), about(990, 900, 1000), 3000) == 3);
}

TEST_CASE("use above what was expected stays set aside until a task has left") {
  Pool pool;
  pool.add(exactly(100));
  pool.add(exactly(100));
  pool.measure(Mebibytes(900));
  pool.measure(Mebibytes(300));
  CHECK(pool.set_aside() == Mebibytes(900));
  pool.remove(exactly(100));
  CHECK(pool.set_aside() == Mebibytes(800));
  pool.measure(Mebibytes(50));
  CHECK(pool.set_aside() == Mebibytes(100));
}

TEST_CASE("the task that costs least to lose is evicted, and only when the pool is short") {
  const auto task = [](std::int64_t used, double seconds, bool is_reserved = false) {
    return Evictable{{about(300, 50, 500), is_reserved}, Mebibytes(used), seconds};
  };
  const auto evicted = [](const std::vector<Evictable>& tasks, std::int64_t capacity) {
    Pool pool;
    std::int64_t used = 0;
    for (const Evictable& one : tasks) {
      pool.add(one.claim.use);
      used += one.used.count();
    }
    const auto chosen = choose_eviction(pool, tasks, Mebibytes(used), Mebibytes(capacity));
    return chosen ? static_cast<int>(*chosen) : -1;
  };
  CHECK(evicted({task(300, 99), task(300, 9), task(200, 50)}, 1000) == -1);
  CHECK(evicted({task(300, 99), task(300, 9), task(350, 50)}, 1000) == 1);
  CHECK(evicted({task(300, 99), task(300, 9, true), task(350, 50)}, 1000) == 2);
  CHECK(evicted({task(300, 99), task(650, 9, true)}, 1000) == 1);
  CHECK(evicted({task(1, 0), task(950, 9)}, 1000) == 1);
  CHECK(evicted({task(490, 1), task(490, 1)}, 1000) == -1);
}

TEST_CASE("an evicted task is given more, but no more than its worker has") {
  const PooledMemory claim{.use = about(100, 10, 200), .pool = Mebibytes(1000)};
  CHECK(reservation_after_eviction(claim, Mebibytes(50)) == Mebibytes(250));
  CHECK(reservation_after_eviction(claim, Mebibytes(400)) == Mebibytes(600));
  CHECK(reservation_after_eviction(claim, Mebibytes(900)) == Mebibytes(1000));
}

struct Node {
  /// Adds tasks until there is no room, and gives their first devices.
  Devices fill(GpuShare gpu, int most = 99) {
    Devices taken;
    Sharing sharing{.gpu = gpu};
    while (std::ssize(taken) < most) {
      sharing.gpu->devices = gpu.devices;
      const auto devices = occupancy.find_room({{64, Mebibytes(1000), 2}, gpus}, {1, {}, 1}, sharing);
      if (!devices) break;
      sharing.gpu->devices = *devices;
      occupancy.add({1, {}, 1}, sharing);
      taken.push_back(devices->at(0));
    }
    return taken;
  }

  std::vector<Gpu> gpus{{Mebibytes(40'000)}, {Mebibytes(40'000)}};
  Occupancy occupancy;
};

TEST_CASE_FIXTURE(Node, "sharing tasks are spread over the GPUs while their memory fits") {
  CHECK(fill({.is_shared = true, .mem = exactly(14'000)}) == Devices{0, 1, 0, 1});
  CHECK(fill({}).empty());
  occupancy.gpu_memory(0).measure(Mebibytes(39'000));
  CHECK(fill({.is_shared = true, .mem = exactly(5000)}) == Devices{1, 1});
  CHECK(occupancy.shared_gpus() == 2);
}

TEST_CASE_FIXTURE(Node, "a whole GPU, or one in exclusive mode, is never shared") {
  gpus[1].is_exclusive = true;
  CHECK(fill({}, 1) == Devices{0});
  CHECK(fill({.is_shared = true, .mem = exactly(1)}) == Devices{1});
}

TEST_CASE_FIXTURE(Node,
                  "a fraction bounds the number of tasks, and stands for their memory until that is known") {
  CHECK(fill({.is_shared = true, .fraction = 1.0 / 3, .mem = exactly(1), .devices = {0}}).size() == 3);
  CHECK(fill({.is_shared = true, .fraction = 0.25}, 2) == Devices{1, 1});
  CHECK(fill({.is_shared = true, .mem = exactly(9000), .devices = {1}}).size() == 2);
}

TEST_CASE_FIXTURE(Node, "without readings, tasks go by what they declare") {
  gpus.clear();
  SUBCASE("a fraction") { CHECK(fill({.is_shared = true, .fraction = 0.5}).size() == 4); }
  SUBCASE("a size alone") { CHECK(fill({.is_shared = true, .mem = exactly(1)}).size() == 2); }
  SUBCASE("a size and a type") {
    CHECK(fill({.is_shared = true, .mem = exactly(5000), .type_mem = Mebibytes(16'000)}).size() == 6);
  }
}

TEST_CASE_FIXTURE(Node, "a task goes to a GPU that is large enough, or else to any by itself") {
  gpus[0].room = Mebibytes(10'000);
  CHECK(fill({.mem = exactly(20'000)}) == Devices{1});
  CHECK(fill({.is_shared = true, .mem = exactly(99'000)}) == Devices{0});
}

TEST_CASE("a replay in a pool counts the margin, and the tasks that it evicts") {
  std::vector<TraceRow> rows(200, {"a", 1, 1000 * bytes_per_mib, 60, 1000 * bytes_per_mib});
  const Cost steady = replay_in_pool(rows, first_estimates(rows), Mebibytes(10'000));
  CHECK(steady.used == doctest::Approx(200 * 60 * 1000 * bytes_per_mib));
  CHECK(steady.efficiency() > 0.95);
  CHECK(steady.efficiency() < 1);
  CHECK(steady.killed == 0);
  rows[105].peak *= 9;
  const Cost spiked = replay_in_pool(rows, first_estimates(rows), Mebibytes(10'000));
  CHECK(spiked.killed > 0);
  CHECK(spiked.used == doctest::Approx(208 * 60 * 1000 * bytes_per_mib));
}

}  // namespace
}  // namespace stint::sizing
