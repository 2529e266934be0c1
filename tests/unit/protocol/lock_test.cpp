#include "stint/protocol/lock.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "stint/protocol/shared_files.hpp"
#include "support/scratch_folder.hpp"

using namespace stint;
using namespace stint::protocol;

namespace {

struct LockSite {
  testing::ScratchFolder scratch;
  Layout layout{scratch / "state"};

  std::optional<Lock> acquire(Duration stale_after = Duration(3600), const Lock::OnWait& wait = {}) const {
    return Lock::try_acquire(layout, stale_after, wait);
  }
  void hold_from_elsewhere(const std::string& number) const {
    make_folders(layout.lock());
    race_for_link(layout.lock() + "/" + number, "nonce login2 boot 42 1");
  }
};

}  // namespace

TEST_CASE_FIXTURE(LockSite, "a lock keeps others out until it is released") {
  CHECK_FALSE(Lock::holder(layout));
  CHECK(is_gone(layout.root()));
  for (int round = 0; round < 3; ++round) {
    const auto lock = acquire();
    REQUIRE(lock);
    CHECK_NOTHROW(lock->verify());
    CHECK(Lock::holder(layout)->pid == ::getpid());
    CHECK_FALSE(acquire());
  }
  CHECK_FALSE(Lock::holder(layout));
  CHECK(list_folder(layout.lock()).size() == 2);
}

TEST_CASE_FIXTURE(LockSite, "one of many takes over from a holder that died") {
  const int child = ::fork();
  if (child == 0) {
    const auto lock = acquire();
    ::_exit(lock ? 0 : 1);
  }
  int status = 1;
  ::waitpid(child, &status, 0);
  REQUIRE(status == 0);
  CHECK_FALSE(Lock::holder(layout));

  std::array<std::optional<Lock>, 8> locks;
  std::vector<std::thread> rivals;
  for (auto& lock : locks) rivals.emplace_back([this, &lock] { lock = acquire(); });
  for (auto& rival : rivals) rival.join();
  int winners = 0;
  for (const auto& lock : locks) winners += lock ? 1 : 0;
  CHECK(winners == 1);
}

TEST_CASE_FIXTURE(LockSite, "a holder elsewhere is judged by its heartbeat") {
  hold_from_elsewhere("9");
  const std::string heartbeat = layout.lock() + "/9.beat";
  CHECK(Lock::holder(layout)->host == "login2");
  CHECK_FALSE(acquire(Duration(3600), [&](const ProcessIdentity&) { beat(heartbeat); }));
  SUBCASE("that stands still") { CHECK(acquire(Duration(0.1))); }
  SUBCASE("that ends") {
    CHECK(acquire(Duration(3600), [&](const ProcessIdentity&) { last_beat(heartbeat); }));
  }
}

TEST_CASE_FIXTURE(LockSite, "a holder beats, and notices that it was replaced") {
  const auto lock = acquire(Duration(0.1));
  const std::string first = read_beat(layout.lock() + "/1.beat");
  for (int tries = 0; tries < 6000 && read_beat(layout.lock() + "/1.beat") == first; ++tries) ::usleep(10000);
  CHECK(read_beat(layout.lock() + "/1.beat") != first);
  hold_from_elsewhere("3");
  CHECK_THROWS_WITH(lock->verify(), "another stint (process 42 on login2) has taken over this run");
}
