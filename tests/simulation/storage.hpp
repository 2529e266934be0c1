#pragma once

#include <list>

#include "audit.hpp"
#include "stint/protocol/spool.hpp"

// The shared filesystem. The controller sees what jobs write late, but within `file_wait`.
namespace stint::simulation {

using protocol::JobKey;
using protocol::Token;

inline std::string name_of(JobKey job) { return fmt::format("{:.4}.{}", job.token.text(), job.element); }

/// Each write has a time of its own, which stands for its marks and its content.
inline std::optional<Stamp> marks_of(const std::optional<FileStamp>& file) {
  if (!file) return std::nullopt;
  const Digest write = Hasher().add(static_cast<std::uint64_t>(file->modified_ns)).digest();
  return Stamp{.entries = {{.size = file->size, .marks = write, .content = write}}};
}

class ModelFiles final : public graph::Files {
 public:
  ModelFiles(World& world, Duration file_wait) : world_(world), file_wait_(file_wait) {}

  // For jobs, whose paths are relative.
  std::optional<FileStamp> on_node(const std::string& path) const {
    const auto found = files_.find(folder + "/" + path);
    return found == files_.end() ? std::nullopt : std::optional(found->second.stamp);
  }
  void write_on_node(const std::string& path, std::int64_t size) {
    const std::optional<FileStamp> before = stamp(folder + "/" + path);
    const Duration delay =
        world_.strikes(&Faults::late_file) ? file_wait_ * world_.dice.fraction() : Duration(0);
    files_[folder + "/" + path] = {{size, ++writes_}, before, world_.now() + delay};
  }

  std::optional<FileStamp> stamp(const std::string& path) override {
    const auto found = files_.find(path);
    if (found == files_.end()) return std::nullopt;
    return world_.now() >= found->second.shows_at ? found->second.stamp : found->second.stale;
  }
  bool exists(const std::string& path) override { return stamp(path).has_value(); }
  std::optional<std::string> read(const std::string& path, std::size_t /*limit*/) override {
    return exists(path) ? std::optional(path) : std::nullopt;
  }
  std::vector<std::pair<std::string, FileStamp>> walk(const std::string& /*folder*/) override { return {}; }
  std::vector<std::string> glob(const std::string& /*folder*/, const std::string& /*pattern*/) override {
    return {};
  }
  void write(const std::string& path, std::string_view bytes) override {
    files_[path] = {{static_cast<std::int64_t>(bytes.size()), ++writes_}};
  }
  std::optional<Stamp> take_marks(const std::string& path, StampAs /*role*/) override {
    return marks_of(stamp(path));
  }
  Digest read_content(const std::string& /*path*/, const Stamp::Entry& entry) override { return entry.marks; }
  std::vector<std::string> list(const std::string& /*folder*/) override { return {}; }
  std::string set_aside(const std::string& path, Aside /*why*/) override {
    remove(path);
    return path;
  }
  void remove(const std::string& path) override {
    world_.verify_lock();  // As runner::GuardedDisk does.
    world_.controller_step("removing a file");
    world_.log("{} is removed", path);
    files_.erase(path);
    world_.controller_step("having removed a file");
  }

 private:
  struct File {
    FileStamp stamp;
    std::optional<FileStamp> stale;
    Instant shows_at;
  };

  World& world_;
  Duration file_wait_;
  std::map<std::string, File> files_;
  std::int64_t writes_ = 0;
};

class ModelSpool final : public protocol::Spool {
 public:
  struct Submission {
    protocol::Manifest manifest;
    std::map<int, std::optional<protocol::Claim>> claims;  ///< Nothing for a void one.
    std::map<int, std::vector<protocol::Order>> orders;
    std::map<int, std::function<void()>> on_order;  ///< Wakes the worker.
  };

  ModelSpool(World& world, Audit& audit, Duration file_wait)
      : world_(world), audit_(audit), file_wait_(file_wait) {}

  // For jobs.
  Submission* find(Token token) { return submissions_.contains(token) ? &submissions_.at(token) : nullptr; }
  /// Returns when the controller can see it, which is no sooner than the sender's last report.
  Instant post(std::vector<protocol::Message> messages, Instant not_before, bool may_be_late = true) {
    const bool is_late = may_be_late && world_.strikes(&Faults::late_report);
    const Duration delay = is_late ? file_wait_ * world_.dice.fraction() : Duration(0);
    const Instant shows_at = std::max(world_.now() + delay, not_before);
    inbox_.push_back({std::move(messages), shows_at});
    world_.after(shows_at - world_.now(), [] {});  // Wakes the controller.
    return shows_at;
  }
  /// Any task that the worker has been given, or is given from now on, may be blamed for its death.
  void note_kill(JobKey job) {
    killed_.insert(job);
    audit_.note_killed_worker();
    for (const auto& entry : tasks_of(job, {})) audit_.note_kill(entry.second.id);
  }
  std::map<JobKey, std::string> logs;

  /// A new controller has read no report yet.
  void reopen() {
    for (InboxFile& file : inbox_) file.is_collected = false;
  }

  void open(const protocol::Manifest& manifest) override {
    world_.controller_step("writing a manifest");
    submissions_[manifest.token] = {manifest};
    for (std::size_t element = 0; element < manifest.jobs.size(); ++element) {
      for (const protocol::TaskSpec& task : manifest.jobs[element])
        world_.log("{} is to run {}", name_of({manifest.token, static_cast<int>(element)}), task.id);
    }
    world_.may_stall();
  }
  void close(Token token) override {
    world_.controller_step("closing a submission");
    if (const auto closed = submissions_.extract(token)) {
      for (const auto& entry : closed.mapped().on_order) entry.second();
    }
    world_.may_stall();
  }
  std::vector<Token> open_tokens() override {
    std::vector<Token> tokens;
    for (const auto& entry : submissions_) tokens.push_back(entry.first);
    return tokens;
  }
  /// No members means all.
  std::map<int, protocol::TaskSpec> tasks_of(JobKey job, const std::set<int>& members) override {
    std::map<int, protocol::TaskSpec> tasks;
    if (find(job.token) == nullptr) return tasks;
    for (const protocol::TaskSpec& task :
         find(job.token)->manifest.jobs.at(static_cast<std::size_t>(job.element)))
      tasks[task.member] = task;
    for (const protocol::Order& order : find(job.token)->orders[job.element]) {
      if (order.kind == protocol::Order::Kind::run) tasks[order.task.member] = order.task;
    }
    std::erase_if(tasks,
                  [&](const auto& entry) { return !members.empty() && !members.contains(entry.first); });
    return tasks;
  }

  std::optional<protocol::Claim> try_void(JobKey job) override {
    world_.controller_step("voiding a job");
    if (Submission* submission = find(job.token);
        submission && submission->claims.try_emplace(job.element).second)
      world_.log("{} is voided", name_of(job));
    return claim_of(job);
  }
  std::optional<protocol::Claim> claim_of(JobKey job) override {
    const Submission* submission = find(job.token);
    if (submission == nullptr || !submission->claims.contains(job.element)) return std::nullopt;
    return submission->claims.at(job.element);
  }
  void send(JobKey job, const std::vector<protocol::Order>& orders) override {
    constexpr std::array names{"is handed", "is asked to give back", "is told to cancel", "is revoked",
                               "is told to stay"};
    Submission* submission = find(job.token);
    for (const protocol::Order& order : submission == nullptr ? std::vector<protocol::Order>() : orders) {
      world_.controller_step("sending an order");
      world_.log("{} {} {} {}", name_of(job), names.at(static_cast<std::size_t>(order.kind)),
                 order.task.member, order.task.id);
      submission->orders[job.element].push_back(order);
      if (killed_.contains(job)) audit_.note_kill(order.task.id);
      if (submission->on_order.contains(job.element)) submission->on_order.at(job.element)();
    }
    world_.may_stall();
  }

  std::vector<protocol::Message> collect(bool /*refresh*/) override {
    std::vector<protocol::Message> messages;
    for (InboxFile& file : inbox_) {
      if (file.is_collected || file.shows_at > world_.now()) continue;
      file.is_collected = true;
      messages.insert(messages.end(), file.messages.begin(), file.messages.end());
    }
    if (!messages.empty()) world_.may_stall();
    return messages;
  }
  void acknowledge() override {
    for (auto file = inbox_.begin(); file != inbox_.end();) {
      if (!file->is_collected) {
        ++file;
        continue;
      }
      world_.controller_step("removing a report");
      if (const auto* request = std::get_if<protocol::LimitRequest>(&file->messages.front()))
        audit_.limit_acknowledged(request->limit.words());
      if (const auto* request = std::get_if<protocol::CancelRequest>(&file->messages.front()))
        audit_.cancel_acknowledged(*request);
      file = inbox_.erase(file);
    }
  }
  std::string log_tail(JobKey job) override { return logs[job]; }

 private:
  struct InboxFile {
    std::vector<protocol::Message> messages;
    Instant shows_at;
    bool is_collected = false;
  };

  World& world_;
  Audit& audit_;
  Duration file_wait_;
  std::map<Token, Submission> submissions_;
  std::set<JobKey> killed_;
  std::list<InboxFile> inbox_;
};

/// What the models of the cluster and of its jobs stand on.
struct Stage {
  World& world;
  const Scenario& scenario;
  bool jobs_claim = true;
  Audit audit{world, scenario};
  ModelFiles files{world, scenario.file_wait};
  ModelSpool spool{world, audit, scenario.file_wait};
};

}  // namespace stint::simulation
