#pragma once

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "stint/controller/controller.hpp"
#include "stint/protocol/codec.hpp"
#include "stint/protocol/file_spool.hpp"
#include "stint/protocol/job_files.hpp"
#include "stint/store/store.hpp"
#include "support/scratch_folder.hpp"

namespace stint::controller {

/// Says only what a test has it say.
struct ScriptedExecutor final : protocol::Executor {
  bool ready(Instant /*now*/) override { return true; }
  int largest_submission() const override { return 1000; }
  void submit(const protocol::Submission& submission, Instant /*now*/) override {
    submitted.push_back(submission);
    events.emplace_back(
        protocol::Reply{submission.token, answer, answer == protocol::Reply::Kind::accepted ? "812" : ""});
  }
  void cancel(std::vector<protocol::Cancellation> jobs, Instant /*now*/) override {
    cancelled.insert(cancelled.end(), jobs.begin(), jobs.end());
    events.emplace_back(protocol::Cancelled{});
  }
  void watch(std::vector<protocol::Watch> /*submissions*/, bool /*urgent*/, Instant /*now*/) override {}
  std::vector<protocol::ExecutorEvent> advance(Instant /*now*/) override { return std::exchange(events, {}); }
  bool busy() const override { return false; }
  const Cluster* cluster(Instant /*now*/, const std::string& /*name*/) override { return &machines; }
  bool blames_memory(std::string_view /*log_tail*/) const override { return false; }
  protocol::CallCounts take_call_counts() override { return {}; }

  protocol::Reply::Kind answer = protocol::Reply::Kind::accepted;
  Cluster machines;
  std::vector<protocol::Submission> submitted;
  std::vector<protocol::Cancellation> cancelled;
  std::vector<protocol::ExecutorEvent> events;
};

/// A real store and spool, with the test in the place of the executors and the workers.
struct Bench {
  testing::ScratchFolder scratch;
  protocol::Layout layout{scratch / "state"};
  std::unique_ptr<store::Store> store = store::Store::in_memory([] {});
  protocol::FileSpool spool{layout, Duration(10)};
  graph::Disk disk{graph::Disk::Access::writable};
  ScriptedExecutor scheduler;
  ScriptedExecutor machine;
  Instant now{Duration(100)};
  std::uint64_t tokens = 0;
  Ports ports{*store,
              spool,
              disk,
              scheduler,
              machine,
              [this] { return ++tokens; },
              [this] { return now.time_since_epoch().count(); },
              [] {}};

  void claim(protocol::JobKey key) const {
    REQUIRE(protocol::JobFiles(layout, key).try_claim({{"812"}, ProcessIdentity::current()}));
  }
  std::vector<protocol::Order> orders(protocol::JobKey key) const {
    return protocol::JobFiles(layout, key).read_orders().value_or(std::vector<protocol::Order>());
  }
  int posts = 0;
  void post(const protocol::Message& message) {
    publish_file(fmt::format("{}/test-{:08}", layout.inbox(), ++posts), protocol::encode(message),
                 Durability::cached);
  }
};

}  // namespace stint::controller
