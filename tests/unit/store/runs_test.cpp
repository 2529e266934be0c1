#include <doctest/doctest.h>

#include "stint/store/archive.hpp"

using namespace stint;
using namespace stint::store;
using Texts = std::vector<std::string>;

namespace {

struct Running {
  Running() { store->begin_run({.started_at = 10}, false); }

  void next_run(bool has_succeeded, bool continues = false) {
    store->end_run(has_succeeded);
    store->begin_run({.started_at = 20}, continues);
  }

  bool may_commit = true;
  std::unique_ptr<Store> store = Store::in_memory([this] {
    if (!may_commit) throw Error("the lock is lost");
  });
  Archive archive{*store};
};

}  // namespace

TEST_CASE_FIXTURE(Running, "a run lasts until it ends, or longer if it failed and is continued") {
  store->begin_run({.started_at = 15}, false);
  CHECK(store->run().started_at == 10);
  next_run(false, true);
  CHECK(store->run().number == 1);
  next_run(true, true);
  CHECK(store->run().number == 2);
  CHECK(store->run().started_at == 20);
}

TEST_CASE_FIXTURE(Running, "parameters and results keep their bytes") {
  const std::string bytes("a\0\xff", 3);
  const std::vector<workflow::Override> overrides{{"", "b=1"}, {"p.csv", bytes, "sub/p.csv"}};
  store->begin_run({.overrides = overrides}, false);
  store->complete("a", {.version = ~Digest{0}}, bytes);
  CHECK(store->run().overrides == overrides);
  CHECK(store->result("a") == bytes);
  CHECK(store->completion("a").value().version == ~Digest{0});
  CHECK(!store->completion("b"));
}

TEST_CASE_FIXTURE(Running, "what could not be committed is lost in a crash, and nothing else") {
  store->complete("kept", {}, "1");
  store->commit();
  store->complete("lost", {}, "2");
  may_commit = false;
  CHECK_THROWS_AS(store->commit(), Error);
  store->roll_back();
  CHECK(store->completion("kept"));
  CHECK(!store->completion("lost"));
}

TEST_CASE_FIXTURE(Running, "changed limits and cancellations end with the run") {
  const LimitId jobs{.kind = LimitId::Kind::jobs};
  store->put_limit(jobs, 3);
  store->put_cancellation({.selectors = {"b", "a"}});
  CHECK(store->changed_limits() == std::map<LimitId, std::int64_t>{{jobs, 3}});
  CHECK(store->cancellation().value().selectors == Texts{"a", "b"});
  store->put_cancellation({});
  CHECK(store->cancellation().value().selectors.empty());
  next_run(false);
  CHECK(store->changed_limits().empty());
  CHECK(!store->cancellation());
}

TEST_CASE_FIXTURE(Running, "a selector picks whole parts of an id") {
  for (const char* id : {"a/x/1", "a/x", "a/xy", "a/x-1", "a/%"})
    store->put_task({id, TaskState::done, "", ""});
  CHECK(archive.task_ids("a/x", 10).size() == 2);
  CHECK(archive.task_ids("a/%", 10) == Texts{"a/%"});
}

TEST_CASE_FIXTURE(Running, "a task that has left the workflow stays done until `clean`") {
  for (const char* id : {"a/old", "a/same"}) {
    store->put_task({id, TaskState::done, "", ""});
    store->complete(id, {}, "");
  }
  next_run(true);
  store->put_task({"a/same", TaskState::done, "", ""});
  store->unlist_other_tasks();
  CHECK(archive.task_ids("a", 10) == Texts{"a/same"});
  CHECK(archive.finished_but_unlisted() == 1);
  store->clean(false);
  CHECK(!store->completion("a/old"));
  CHECK(store->completion("a/same"));
}

TEST_CASE_FIXTURE(Running, "only a step's latest observations are kept, even through `clean --all`") {
  for (std::size_t i = 0; i <= sizing::remembered; ++i)
    store->observe("a", sizing::Resource::memory, {.features = {0.1}, .amount = static_cast<double>(i)});
  store->clean(true);
  const auto kept = store->observations("a", sizing::Resource::memory);
  REQUIRE(kept.size() == sizing::remembered);
  CHECK(kept.front().amount == 1);
  CHECK(kept.front().features == std::vector{0.1});
  CHECK(store->observations("a", sizing::Resource::time).empty());
}
