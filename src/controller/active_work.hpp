#pragma once

#include <set>

#include "exit.hpp"
#include "stint/graph/graph.hpp"
#include "stint/sizing/occupancy.hpp"

namespace stint::controller {

struct LiveAttempt {
  Attempt attempt;
  std::optional<graph::TaskIndex> task;  ///< Nothing if it was adopted.
  protocol::Resources share;
  std::optional<Instant> running_since;
  /// Its worker has said that it was stopped, or never started, and the scheduler has yet to say why.
  std::optional<protocol::Ended> interruption;
  bool is_sent_ahead = false;  ///< Its worker had no room for it yet.
  bool is_withdrawn = false;
};

/// What some holders take of one limit. If only a few of them run at once, they hold less than their sum.
struct Load {
  std::int64_t sum = 0;
  std::int64_t largest = 0;

  std::int64_t held(int at_once) const { return at_once > 0 ? std::min(sum, at_once * largest) : sum; }
  /// One holder's amount changes by `change`, to `amount`. Returns the change in what is held.
  std::int64_t add(std::int64_t change, std::int64_t amount, int at_once);
};

class LiveSubmission;

/// Resources that are held until a deadline, with the worker on them. It belongs to no step.
class Allocation {
 public:
  struct Pending {};
  struct Running {};  ///< It is idle if it has no attempts.
  struct Closed {};
  /// With ExitEvidence, the job has ended, and what became of its attempts is still to be judged.
  using State = std::variant<Pending, Running, ExitEvidence, Closed>;

  Allocation(LiveSubmission& parent, Worker record) : submission(parent), worker(std::move(record)) {}

  template <class Wanted>
  bool is() const {
    return std::holds_alternative<Wanted>(state_);
  }
  const ExitEvidence& exit() const { return std::get<ExitEvidence>(state_); }
  const std::map<int, LiveAttempt>& attempts() const { return attempts_; }
  std::vector<int> members() const;
  /// Null if it has ended.
  LiveAttempt* find(int member);
  /// The shares of all its attempts.
  const protocol::Resources& assigned() const { return assigned_; }
  /// The GPUs on which it could start the task beside its attempts. Nothing if it has no room.
  std::optional<std::vector<int>> find_room(const protocol::Resources& share, const Sharing& sharing,
                                            bool may_take_idle_gpu = true) const;
  /// The most tasks that it runs at once.
  int slots() const;
  /// The job that it is in. Those on the nodes of one job share that.
  protocol::JobKey job() const;
  bool takes_tasks() const { return is<Running>() && !is_closing; }

  LiveSubmission& submission;
  Worker worker;
  bool is_closing = false;  ///< It gets no more tasks, and is closed once it has none.
  /// It has measured more use than was expected, and gets no more tasks until one of its own has run.
  bool is_crowded = false;
  bool is_revoked = false;
  bool was_seen_alive = false;
  int hopeless_polls = 0;

 private:
  friend class ActiveWork;
  State state_;
  std::map<int, LiveAttempt> attempts_;
  protocol::Resources assigned_;
  sizing::Occupancy occupancy_;
  std::map<LimitId, Load> loads_;
};

class LiveSubmission : public Submission {
 public:
  explicit LiveSubmission(Submission record) : Submission(std::move(record)) {}

  /// Those that are not closed, in order.
  std::vector<Allocation*> allocations();
  std::size_t open_count() const { return open_count_; }
  bool is_adopted() const { return origin == 0; }

  /// Submissions with the same origin ask for the same, so if a few cannot start, neither can the rest.
  Digest origin = 0;
  /// When the executor answered. Only a later poll proves anything by not listing it.
  std::optional<Instant> answered_at;
  /// There is no telling whether it was submitted, and at this time we stop waiting to find out.
  std::optional<Instant> unconfirmed_until;
  std::set<std::string> warned_of;
  std::string inherited_reason;  ///< Why it was pending, as an earlier controller last heard.
  bool has_presumed_job = false;

 private:
  friend class ActiveWork;
  std::map<int, Allocation> allocations_;
  std::map<LimitId, Load> loads_;
  std::size_t open_count_ = 0;
};

/// Owns the live submissions, allocations and attempts. Each change here changes the limits' usage with it.
class ActiveWork {
 public:
  LiveSubmission& add(Submission submission);
  Allocation& add(LiveSubmission& submission, Worker worker);
  LiveAttempt& add(Allocation& allocation, LiveAttempt attempt);
  LiveAttempt remove(Allocation& allocation, int member);
  /// Only an allocation with no attempts can be closed, and it stays so.
  void set_state(Allocation& allocation, Allocation::State state);
  /// Frees those that are closed, and returns their workers. Until then, references to them hold.
  std::vector<Worker> take_closed();
  bool has_closed() const { return !closed_.empty(); }
  void erase(protocol::Token token) { submissions_.erase(token); }

  std::map<protocol::Token, LiveSubmission>& submissions() { return submissions_; }
  const std::map<protocol::Token, LiveSubmission>& submissions() const { return submissions_; }
  /// Null if it is closed.
  Allocation* find(protocol::JobKey key);
  /// The open allocations of one pool, or with 0, of every pool.
  std::vector<Allocation*> workers(Digest pool = 0) const;
  std::vector<Allocation*> exited();
  bool has_exited() const { return !exited_.empty(); }
  /// Goes up whenever an allocation is added or closed.
  std::uint64_t revision() const { return revision_; }

  std::int64_t usage(const LimitId& limit) const;
  /// What it would be if that allocation had one more attempt, which took this amount.
  std::int64_t usage_with(const Allocation& allocation, const LimitId& limit, std::int64_t amount) const;
  static bool holds(const LiveSubmission& submission, const LimitId& limit);
  /// Open allocations that were asked for under this name.
  std::int64_t jobs_of(const std::string& step) const;
  std::size_t attempt_count() const { return attempt_count_; }
  void check_invariants() const;

 private:
  void charge(Allocation& allocation, const Demand& demand, int sign);
  void occupy(Allocation& allocation, const LiveAttempt& attempt, int sign);

  std::map<protocol::Token, LiveSubmission> submissions_;
  std::map<protocol::JobKey, Allocation*> workers_;
  std::set<protocol::JobKey> exited_;
  std::vector<protocol::JobKey> closed_;
  LimitAmounts usage_;
  std::map<std::string, std::int64_t> jobs_by_step_;
  std::size_t attempt_count_ = 0;
  std::uint64_t revision_ = 0;
};

}  // namespace stint::controller
