#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include "stint/controller/journal.hpp"
#include "stint/graph/graph.hpp"
#include "stint/protocol/executor.hpp"
#include "stint/protocol/spool.hpp"

namespace stint::controller {

/// Everything outside the controller. It touches no clock, file, process or database but through these.
struct Ports {
  Journal& journal;
  protocol::Spool& spool;
  graph::Files& files;
  protocol::Executor& slurm;
  protocol::Executor& local;
  std::function<std::uint64_t()> random;
  std::function<double()> wall_clock;  ///< No verdict rests on it.

  protocol::Executor& executor(bool is_local) const { return is_local ? local : slurm; }
};

/// A job whose task has ended, and which waits a moment for another.
struct Lingerer {
  protocol::JobKey key;  ///< What it ran last.
  Batch batch;           ///< Of that, with `host` set.
  Request request;       ///< What the scheduler gave it.
  std::optional<Instant> expires_at;
  Instant gives_up_at;
  bool holds_up_others = false;
};

/// Follows attempts from their submission to their outcome. It knows nothing of the workflow,
/// so that `stint cancel` can use it alone.
class Tracker {
 public:
  /// How long a job waits to be handed another task.
  static constexpr Duration linger{3};

  struct Options {
    std::string folder;
    Duration file_wait{90};
    /// Jobs found cancelled at the start were cancelled before this run, and do not count against it.
    bool is_fresh_run = true;
  };

  struct Member {
    Attempt attempt;
    std::optional<graph::TaskIndex> task;  ///< Nothing if it was adopted.
    std::optional<protocol::Ended> interruption;
  };

  struct Launch {
    Batch batch;
    protocol::JobSettings settings;
    protocol::Submission submission;
    std::vector<std::vector<std::pair<Member, protocol::TaskSpec>>> jobs;
  };

  /// Something that has happened to an attempt.
  struct Change {
    enum class Kind {
      queued,
      running,
      ended,
      returned,        ///< It never started, and is forgotten.
      succeeded_late,  ///< After it had been written off.
    };
    Kind kind;
    Attempt attempt;
    std::optional<graph::TaskIndex> task;
    std::vector<protocol::MadeFile> outputs;
    Digest version = 0;
    bool failed_to_launch = false;
  };

  struct Observed {
    std::string step;
    sizing::Resource resource;
    sizing::Observation observation;
  };

  /// What has happened since this was last asked.
  struct News {
    std::vector<Change> changes;
    std::vector<std::string> notices;
    std::vector<std::pair<Batch, protocol::Submission>> accepted;
    std::vector<Observed> observations;
    std::vector<protocol::CancelRequest> cancel_requests;
    std::vector<protocol::LimitRequest> limit_requests;
    std::vector<protocol::Cancelled> cancellations;
    bool has_polled = false;                 ///< A view of the scheduler's queue has come.
    std::optional<std::int64_t> refused_at;  ///< The jobs in flight, had a submit limit not stopped them.
  };

  Tracker(Ports ports, Options options) : ports_(std::move(ports)), options_(std::move(options)) {}

  /// Takes over what an earlier controller left in flight.
  void adopt(Instant now);
  /// Hears the executors and, with `read_inbox`, the jobs, and acts on what is due.
  void listen(Instant now, bool read_inbox);
  News take_news();
  /// Commits, and then tidies what only the journal needs to remember now.
  void commit(Instant now);
  bool needs_commit() const;

  /// Commits the attempts before anything can start them.
  void launch(Launch launch, Instant now);
  /// As `launch`, but to a lingering job. Its attempt is returned if the job has given up.
  void hand_over(const Lingerer& lingerer, Launch launch, Instant now);
  const std::vector<Lingerer>& lingerers() const { return lingerers_; }
  void dismiss(const Lingerer& lingerer);

  /// No selectors means every task.
  void cancel(const std::vector<std::string>& selectors, Instant now);
  /// Stops local jobs, without counting that against their tasks.
  void stop_local_jobs(Instant now);
  /// Takes back the jobs that have not started, of the batches that `applies` picks.
  /// The scheduler is told at the next commit.
  void recall(const std::function<bool(const Batch&, int unfinished)>& applies);

  /// How much of a limit is held.
  std::int64_t usage(std::string_view limit) const;
  std::int64_t jobs_of(std::string_view step) const { return usage(jobs_limit_of(step)); }
  std::size_t attempts_in_flight() const { return attempts_in_flight_; }
  bool is_empty() const;
  /// Whether some job's fate will be decided by waiting a little, with no further poll.
  bool is_deciding() const;
  /// Whether a submission or a cancellation has not been answered yet.
  bool awaits_answer() const;
  /// Whether some job that was told to stop has not been seen to.
  bool is_cancelling() const;
  /// How long the step's oldest task that is known to run has been at it.
  Duration longest_running(std::string_view step, Instant now) const;
  std::vector<const Batch*> batches() const;

 private:
  /// The scheduler has ended a job, or forgotten it, with members that have no record.
  struct Departure {
    Instant noticed;
    std::optional<Outcome> outcome;  ///< Nothing if it is just gone.
    std::string words;
    std::string job_id;  ///< Of the submission that this was said of.
    bool reports_visible = false;
    double ended_at = 0;  ///< By the wall clock. Zero if unknown.
  };
  struct Job {
    std::list<Member> members;  ///< Those that have not ended, in order.
    std::optional<Instant> running_since;
    std::optional<Departure> departure;
    int hopeless_polls = 0;
    bool was_seen_alive = false;
  };
  struct Flight {
    Batch batch;
    std::map<int, Job> jobs;                         ///< Those with members.
    std::optional<protocol::Submission> submission;  ///< Nothing if it was adopted.
    std::optional<Instant> expires_at;               ///< For a hand-over: its host's end.
    /// When sbatch returned. Only a later poll proves anything by not listing it.
    std::optional<Instant> answered_at;
    /// There is no telling whether it was submitted, and at this time we stop waiting to find out.
    std::optional<Instant> doubted_until;
    std::vector<int> cancel_once_answered;
    std::set<std::string> warned_of;
    std::string inherited_reason;  ///< Why it was pending, as an earlier controller last heard.
    bool has_presumed_job = false;
  };
  using Where = std::pair<Flight*, Job*>;

  static std::string jobs_limit_of(std::string_view step) { return "jobs of " + std::string(step); }

  // tracker.cpp
  Flight& enlist(Launch& launch, Instant now);
  Where find(protocol::JobKey key);
  void charge(const Flight& flight, int sign);
  /// Takes a member out of its job, and the job out of its flight if it was the last.
  Member remove(Flight& flight, int element, std::list<Member>::iterator member);
  Member remove_first(Flight& flight, int element) {
    return remove(flight, element, flight.jobs.at(element).members.begin());
  }
  void give_back(Member member);
  static std::vector<int> elements_of(const Flight& flight);
  void learn_job_id(Flight& flight, std::string_view job_id);
  void receive(const protocol::Reply& reply, Instant now);
  void update_watch(Instant now);

  // reports.cpp
  void receive(const protocol::Started& report, Instant now);
  void receive(const protocol::Ended& report, Instant now);
  void receive_late(const protocol::Ended& report);
  void note_lingerer(const Flight& flight, const protocol::Ended& report, Instant now);
  void take_in(Attempt& attempt, const protocol::Ended& report);
  /// `report` is null if the job made none.
  void conclude(const Batch& batch, Member member, Outcome outcome, std::string cause,
                const protocol::Ended* report);
  void observe(const Batch& batch, const Attempt& attempt);

  // verdicts.cpp
  void receive(const protocol::QueueView& view, bool is_local, Instant now);
  void consider(Flight& flight, int element, const protocol::Sighting& sighting, Instant now);
  void depart(Flight& flight, int element, Departure departure);
  void end_all(Flight& flight, int element, Outcome outcome, const std::string& cause);
  void judge(protocol::JobKey key, Instant now);
  void judge_unstarted(Flight& flight, int element, std::optional<Outcome> outcome, const std::string& log);
  void judge_killed(Flight& flight, int element, Outcome outcome, const std::string& cause);
  void resolve_doubt(Flight& flight);

  // cancel.cpp
  /// Voids the unclaimed ones of these jobs, and gives their members to `take`. Returns those voided.
  std::vector<int> void_jobs(Flight& flight, const std::vector<int>& elements,
                             const std::function<void(int element)>& take);
  /// With `exists`, the scheduler is told too.
  void recall(Flight& flight, const std::vector<int>& elements, bool exists);
  void stop(const std::function<bool(const Flight&, const Member&)>& is_meant, bool counts, Instant now);
  void send_cancellation(Flight& flight, std::vector<int> elements);
  bool has_unsent_cancellations() const;
  void flush_cancellations(Instant now);

  Ports ports_;
  Options options_;
  std::map<protocol::Token, Flight> flights_;
  std::map<std::string, std::int64_t, std::less<>> usage_;
  std::set<protocol::JobKey> departed_;
  std::vector<Lingerer> lingerers_;
  /// Attempts that were judged without a record, by task, in case the record is only late.
  std::unordered_map<std::string, std::pair<Batch, Attempt>> written_off_;
  /// Voided after an sbatch that may have worked after all.
  std::set<protocol::Token> strays_;
  std::vector<protocol::Token> emptied_;
  std::array<std::vector<protocol::Cancellation>, 2> unsent_cancellations_;  ///< Slurm's, and local ones.
  std::size_t attempts_in_flight_ = 0;
  int cancellations_awaited_ = 0;
  int doubts_in_a_row_ = 0;
  bool has_letters_ = false;
  bool watch_is_stale_ = false;
  bool poll_is_urgent_ = false;
  Instant refreshed_at_;
  News news_;
};

/// Names the jobs that scancel could not reach.
std::string describe_uncancelled(const protocol::Cancelled& answer);

}  // namespace stint::controller
