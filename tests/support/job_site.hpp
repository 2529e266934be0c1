#pragma once

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <string>
#include <vector>

#include "scratch_folder.hpp"
#include "stint/base/text.hpp"
#include "stint/job/process.hpp"
#include "stint/job/run.hpp"
#include "stint/protocol/environment.hpp"
#include "stint/protocol/file_spool.hpp"
#include "stint/protocol/shared_files.hpp"

namespace stint::testing {

/// Called as `PROGRAM __job ...`, a test program that includes this file is a job, as stint is.
inline const bool acts_as_job = [] {
  const std::string line = read_file("/proc/self/cmdline").value_or("");
  const auto words = split(line, '\0');
  if (words.size() < 5 || words[1] != "__job") return true;
  ::_exit(
      job::run(std::string(words[2]), {*protocol::Token::parse(words[3]), std::stoi(std::string(words[4]))}));
}();

inline std::string own_program() { return *protocol::read_link("/proc/self/exe"); }

inline void wait_until(const std::function<bool()>& holds) {
  const Instant deadline = steady_now() + Duration(60);
  while (!holds()) {
    if (steady_now() > deadline) FAIL("waited in vain");
    ::usleep(5000);
  }
}

inline bool is_running(int pid) {
  const std::string status = read_range("/proc/" + std::to_string(pid) + "/stat", 0, 100);
  return !status.empty() && !contains(status, ") Z ");
}

inline protocol::TaskSpec task(std::string script) { return {.id = "step/a", .script = std::move(script)}; }

/// A workflow's folder and its state folder, seen from the controller's end.
struct JobSite {
  ScratchFolder scratch;
  std::string folder = scratch / "it's a földer %j";
  protocol::Layout layout{folder + "/.stint"};
  protocol::FileSpool spool{layout, Duration(1)};
  protocol::WorkerSettings settings{.folder = folder, .file_wait = Duration(0.2), .beats = true};
  std::vector<std::string> environment = protocol::task_environment();
  std::vector<protocol::Started> started;
  std::vector<protocol::Ended> ended;
  bool has_left = false;

  std::string path(std::string_view name) const { return join_path(folder, name); }
  bool has(std::string_view name) const { return !protocol::is_gone(path(name)); }
  std::string read(std::string_view name) const { return read_file(path(name)).value_or(""); }
  void write(std::string_view name, std::string_view text, unsigned mode = 0666) const {
    make_folders(std::string(parent_of(path(name))));
    publish_file(path(name), text, Durability::cached, mode);
  }
  /// Waits for a script to write a line with a number.
  int number_in(std::string_view name) const {
    wait_until([&] { return read(name).ends_with('\n'); });
    return std::stoi(read(name));
  }
  std::string log(protocol::JobKey key, int number = 0) const {
    return read_file(layout.log(key, number)).value_or("");
  }

  void give(protocol::JobKey key, int member, protocol::TaskSpec spec) {
    spec.member = member;
    spool.send(key, {{.task = std::move(spec)}});
  }
  void order(protocol::JobKey key, protocol::Order::Kind kind, int member = 0) {
    spool.send(key, {{kind, {.member = member}}});
  }

  protocol::JobKey open(std::vector<protocol::TaskSpec> members) {
    const protocol::Token token{random_bits()};
    for (protocol::TaskSpec& member : members) member.is_brief = members.size() > 1;
    spool.open({token, settings, {std::move(members)}});
    return {token, 0};
  }

  int start(protocol::JobKey key) const {
    make_folders(layout.logs(key.token));
    const Descriptor output = open_file(layout.log(key), O_WRONLY | O_CREAT | O_APPEND);
    return job::spawn(
        {{own_program(), "__job", layout.root(), key.token.text(), std::to_string(key.element)}, environment},
        output.get(), job::Tie::detached);
  }

  void collect() {
    for (protocol::Message& message : spool.collect(false)) {
      if (auto* report = std::get_if<protocol::Started>(&message)) started.push_back(*report);
      if (auto* report = std::get_if<protocol::Ended>(&message)) ended.push_back(*report);
      has_left |= std::holds_alternative<protocol::WorkerEnded>(message);
    }
    spool.acknowledge();
  }

  void await_records(std::size_t count) {
    wait_until([&] { return collect(), ended.size() >= count; });
  }

  /// Returns the job's exit status.
  int finish(int pid) {
    int status = 0;
    wait_until([&] { return ::waitpid(pid, &status, WNOHANG) == pid; });
    collect();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  protocol::Ended run(protocol::TaskSpec member) {
    const std::size_t before = ended.size();
    finish(start(open({std::move(member)})));
    REQUIRE(ended.size() == before + 1);
    return ended.back();
  }
};

}  // namespace stint::testing
