#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "context.hpp"
#include "job_rows.hpp"
#include "turns.hpp"

namespace stint::slurm {

/// The jobs to look up in accounting.
struct Question {
  std::set<std::string> job_ids;
  double since = 0;  ///< By the wall clock, the earliest of their submissions.
};

/// One cluster's sacct calls: at most one in a turn, for all controllers on a board together.
///
/// Whoever creates `sacct.N` makes the call and publishes `records.N`. A controller whose jobs were not
/// in it leaves a `question` file, which the next call includes.
class Accounting {
 public:
  Accounting(Context& context, std::string cluster);

  void ask(std::uint64_t turn, Question question);
  /// The rows that have arrived, which may be late ones for an earlier question.
  std::vector<JobRow> advance();
  /// Whether the answer to the last question is still worth waiting for.
  bool awaited() const { return context_.now() < awaited_until_; }
  /// Whether this turn's call was another controller's, and left out jobs of the last question.
  bool passed_over() const { return passed_over_; }

 private:
  void add_others_questions(Question& question);
  std::vector<JobRow> finish_own_call(const CommandResult& result);
  std::vector<JobRow> receive(std::string_view answer);

  Context& context_;
  std::string cluster_;
  BoardNames names_;
  bool is_off_ = false;
  bool failure_reported_ = false;

  std::uint64_t turn_ = 0;
  Question question_;
  std::optional<CommandId> call_;
  Instant awaited_until_ = Instant::min();
  Instant next_look_at_;
  bool passed_over_ = false;
};

}  // namespace stint::slurm
