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
    std::map<int, std::vector<protocol::Report>> progress;
    std::set<int> revoked;
  };

  ModelSpool(World& world, Audit& audit, Duration file_wait)
      : world_(world), audit_(audit), file_wait_(file_wait) {}

  // For jobs.
  Submission* find(Token token) { return submissions_.contains(token) ? &submissions_.at(token) : nullptr; }
  /// Returns when the controller can see it, which is no sooner than the sender's last letter.
  Instant post(std::vector<protocol::Message> messages, Instant not_before) {
    const bool is_late = world_.strikes(&Faults::late_letter);
    const Duration delay = is_late ? file_wait_ * world_.dice.fraction() : Duration(0);
    const Instant shows_at = std::max(world_.now() + delay, not_before);
    inbox_.push_back({std::move(messages), shows_at});
    world_.after(shows_at - world_.now(), [] {});  // Wakes the controller.
    return shows_at;
  }
  /// A lingering job's offer is here while it stands, with what to do on an answer.
  std::map<JobKey, std::function<void(std::optional<Token>)>> offers;
  std::map<JobKey, std::string> logs;

  /// A new controller has read no letter yet.
  void reopen() {
    for (Letter& letter : inbox_) letter.is_collected = false;
  }

  void open(const protocol::Manifest& manifest) override {
    world_.controller_step("writing a manifest");
    submissions_[manifest.token] = {manifest};
    for (std::size_t element = 0; element < manifest.jobs.size(); ++element) {
      for (const protocol::TaskSpec& task : manifest.jobs[element])
        world_.log("{} is to run {}", name_of({manifest.token, static_cast<int>(element)}), task.id);
    }
  }
  void close(Token token) override {
    world_.controller_step("closing a submission");
    submissions_.erase(token);
  }
  std::vector<Token> open_tokens() override {
    std::vector<Token> tokens;
    for (const auto& entry : submissions_) tokens.push_back(entry.first);
    return tokens;
  }
  std::vector<protocol::TaskSpec> members_of(JobKey job) override {
    if (find(job.token) == nullptr) return {};
    return find(job.token)->manifest.jobs.at(static_cast<std::size_t>(job.element));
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
  void revoke(JobKey job) override {
    world_.controller_step("revoking a job");
    if (Submission* submission = find(job.token)) submission->revoked.insert(job.element);
  }
  bool hand_over(JobKey lingering, std::optional<Token> next) override {
    world_.controller_step("handing over");
    const auto offer = offers.extract(lingering);
    if (offer && next) world_.log("{} is handed {}", name_of(lingering), name_of({*next, 0}));
    if (offer) offer.mapped()(next);
    return !offer.empty();
  }

  std::vector<protocol::Message> collect(bool /*refresh*/) override {
    std::vector<protocol::Message> messages;
    for (Letter& letter : inbox_) {
      if (letter.is_collected || letter.shows_at > world_.now()) continue;
      letter.is_collected = true;
      messages.insert(messages.end(), letter.messages.begin(), letter.messages.end());
    }
    return messages;
  }
  void acknowledge() override {
    for (auto letter = inbox_.begin(); letter != inbox_.end();) {
      if (!letter->is_collected) {
        ++letter;
        continue;
      }
      world_.controller_step("removing a letter");
      if (const auto* request = std::get_if<protocol::LimitRequest>(&letter->messages.front()))
        audit_.limit_acknowledged(request->name);
      if (const auto* request = std::get_if<protocol::CancelRequest>(&letter->messages.front()))
        audit_.cancel_acknowledged(*request);
      letter = inbox_.erase(letter);
    }
  }
  std::vector<protocol::Report> progress_of(JobKey job) override {
    return find(job.token) == nullptr ? std::vector<protocol::Report>()
                                      : find(job.token)->progress[job.element];
  }
  std::string log_tail(JobKey job) override { return logs[job]; }

 private:
  struct Letter {
    std::vector<protocol::Message> messages;
    Instant shows_at;
    bool is_collected = false;
  };

  World& world_;
  Audit& audit_;
  Duration file_wait_;
  std::map<Token, Submission> submissions_;
  std::list<Letter> inbox_;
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
