// Submissions, Monitor, Cancellations and AttemptRecorder, as the tracker joins them.
#include "controller/tracker.hpp"

#include "bench.hpp"

namespace stint::controller {
namespace {

using protocol::Ended;
using protocol::JobKey;
using protocol::Order;
using Fates = std::map<std::string, std::string>;

struct Tracking : Bench {
  std::optional<Tracker> tracker{std::in_place, ports, "/work", Duration(10), true, now};

  static NewAttempt attempt(const std::string& task) { return {{{.task = task}}, {.id = task}}; }

  JobKey submit(const std::vector<std::vector<std::string>>& jobs, Digest pool = 0) {
    NewSubmission given{.submission = {{}, {}, pool, pool != 0}, .origin = 1, .capacity = {2}};
    for (const auto& tasks : jobs) {
      auto& born = given.tasks.emplace_back();
      for (const std::string& task : tasks) born.push_back(attempt(task));
    }
    const protocol::Token token = tracker->submissions().submit(std::move(given), now).token;
    pass(Duration(0));
    return {token, 0};
  }

  JobKey start_worker(const std::vector<std::string>& tasks) {
    const JobKey key = submit({{}}, 7);
    claim(key);
    post(protocol::WorkerStarted{key, "812", "node", 100});
    pass(Duration(0));
    for (const std::string& task : tasks)
      tracker->submissions().give(*tracker->work().find(key), attempt(task));
    return key;
  }

  /// Returns what has become of which tasks.
  Fates pass(Duration time) {
    tracker->listen(now += time, true);
    tracker->commit(now);
    tracker->work().check_invariants();
    Fates fates;
    for (const Change& change : tracker->take_events().changes) {
      if (change.kind == Change::Kind::returned) fates[change.attempt.task] = "returned";
      if (change.attempt.outcome) fates[change.attempt.task] = name_of(*change.attempt.outcome);
    }
    return fates;
  }

  void end_job(JobKey key, Outcome outcome) {
    scheduler.events.emplace_back(
        protocol::QueueView{.jobs = {{key, "812", protocol::JobStatus::Phase::ended, outcome}}});
  }
};

TEST_CASE_FIXTURE(Tracking, "an unclear answer is settled by a claim, or else by voiding the job") {
  scheduler.answer = protocol::Reply::Kind::ambiguous;
  const JobKey key = submit({{"a"}});
  SUBCASE("a claim") {
    claim(key);
    CHECK(pass(Duration(4)).empty());
    CHECK(store->open_submissions().at(0).submission.job_id == "812");
  }
  SUBCASE("none") {
    CHECK(pass(Duration(4)) == Fates{{"a", "returned"}});
    CHECK(spool.open_tokens().empty());
  }
}

TEST_CASE_FIXTURE(Tracking, "a killed pack costs only its running task an attempt") {
  const JobKey key = submit({{"a", "b", "c"}});
  claim(key);
  post(Ended{key, 0});
  post(protocol::Started{key, 1});
  end_job(key, Outcome::preempted);
  CHECK(pass(Duration(1)) == Fates{{"a", "ok"}, {"b", "preempted"}, {"c", "returned"}});
}

TEST_CASE_FIXTURE(Tracking, "a success that comes after its attempt was written off still counts") {
  const JobKey key = submit({{"a"}});
  claim(key);
  end_job(key, Outcome::ok);
  CHECK(pass(Duration(1)).empty());
  CHECK(pass(Duration(11)) == Fates{{"a", "lost"}});
  submit({{"a"}});
  post(Ended{key, 0});
  CHECK(pass(Duration(1)) == Fates{{"a", "ok"}});
  CHECK(scheduler.cancelled.size() == 1);
}

TEST_CASE_FIXTURE(
    Tracking, "a task is sent only once it is committed, and comes back if its worker leaves without it") {
  const JobKey key = start_worker({"a"});
  CHECK(orders(key).empty());
  pass(Duration(0));
  CHECK(orders(key).at(0).task.id == "a");
  post(protocol::WorkerEnded{key});
  CHECK(pass(Duration(1)) == Fates{{"a", "returned"}});
  CHECK(store->open_submissions().empty());
}

TEST_CASE_FIXTURE(Tracking, "cancelling a task spares its worker, and cancelling the run does not") {
  const JobKey key = start_worker({"a", "b"});
  tracker->cancellations().cancel({{"b"}});
  pass(Duration(0));
  CHECK(orders(key).back().kind == Order::Kind::cancel);
  CHECK(orders(key).back().task.member == 1);
  CHECK(scheduler.cancelled.empty());
  tracker->cancellations().cancel({});
  pass(Duration(0));
  CHECK(orders(key).back().kind == Order::Kind::revoke);
  CHECK(scheduler.cancelled.size() == 1);
}

TEST_CASE_FIXTURE(Tracking,
                  "cancelling one task of a queued pack gives the others back, and spares the next pack") {
  submit({{"a", "b"}, {"c"}});
  tracker->cancellations().cancel({{"a"}});
  CHECK(pass(Duration(0)) == Fates{{"a", "cancelled"}, {"b", "returned"}});
  CHECK(scheduler.cancelled.at(0).elements == std::vector{0});
}

TEST_CASE_FIXTURE(Tracking,
                  "the next controller asks after each task that a worker is not known to have started") {
  const JobKey key = start_worker({"a", "b"});
  post(protocol::Started{.job = key, .member = 0, .started_at = 100});
  pass(Duration(0));
  tracker.emplace(ports, "/work", Duration(10), true, now);
  tracker->submissions().give(*tracker->work().find(key), attempt("c"));
  pass(Duration(0));
  const std::vector<Order> all = orders(key);
  REQUIRE(all.size() == 4);
  CHECK(all[2].kind == Order::Kind::withdraw);
  CHECK(all[2].task.member == 1);
  CHECK(all[3].task.member == 2);
}

}  // namespace
}  // namespace stint::controller
