#include "controller/active_work.hpp"

#include <doctest/doctest.h>

#include "controller/budget.hpp"

namespace stint::controller {
namespace {

const LimitId cpus = LimitId::named("cpus");
const LimitId licences = LimitId::named("licences");

struct Books {
  ActiveWork work;

  LiveSubmission& submit(int jobs, int throttle, Digest pool = 0) {
    LiveSubmission& submission = work.add(
        {{.token = {1}, .step = "a", .throttle = throttle}, {}, pool, pool != 0, demand_of({.cpus = 4})});
    for (int element = 0; element < jobs; ++element) work.add(submission, {{{1}, element}, {4}});
    return submission;
  }
  void give(Allocation& allocation, int member) {
    const std::string task = std::to_string(allocation.worker.key.element) + "/" + std::to_string(member);
    work.add(allocation, {{.task = task, .member = member, .demand = {{licences, 2}}}});
  }
};

TEST_CASE_FIXTURE(Books, "a throttled array of packs holds only what can run at once, but all of its jobs") {
  const std::vector<Allocation*> packs = submit(5, 2).allocations();
  for (Allocation* pack : packs) {
    for (const int member : {0, 1, 2}) give(*pack, member);
  }
  CHECK(work.usage(jobs_limit) == 5);
  CHECK(work.usage(cpus) == 8);
  CHECK(work.usage(licences) == 4);
  for (std::size_t pack = 0; pack < 4; ++pack) {
    for (const int member : {0, 1, 2}) work.remove(*packs[pack], member);
    work.check_invariants();
  }
  CHECK(work.usage(cpus) == 4);
  CHECK(work.find({{1}, 0}) == nullptr);
  CHECK(work.take_closed().size() == 4);
}

TEST_CASE_FIXTURE(Books,
                  "a worker holds its allocation while idle, and what is sent ahead of its slots is free") {
  Allocation& worker = *submit(1, 0, 7).allocations().at(0);
  Budget budget(work, {{licences, 8}, {cpus, 6}}, {}, {});
  for (int member = 0; member < 10; ++member) {
    CHECK_FALSE(budget.obstacle(worker, {{licences, 2}}));
    give(worker, member);
  }
  CHECK(budget.obstacle(worker, {{licences, 3}}) == licences);
  for (const int member : worker.members()) work.remove(worker, member);
  CHECK(budget.room_for(demand_of({.cpus = 3})).obstacle == cpus);
  work.set_state(worker, Allocation::Closed());
  CHECK(budget.room_for(demand_of({.cpus = 3})).free == 2);
  CHECK(work.workers().empty());
}

TEST_CASE_FIXTURE(Books, "the invariants catch a task that is in flight twice") {
  Allocation& job = *submit(1, 0).allocations().at(0);
  give(job, 0);
  work.add(job, {{.task = "0/0", .member = 1}});
  CHECK_THROWS_AS(work.check_invariants(), std::logic_error);
}

}  // namespace
}  // namespace stint::controller
