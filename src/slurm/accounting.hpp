#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "context.hpp"
#include "job_rows.hpp"
#include "shared_squeue.hpp"

namespace stint::slurm {

/// The jobs to look up in accounting.
struct AccountingQuery {
  std::set<std::string> job_ids;
  double since = 0;  ///< By the wall clock, the earliest of their submissions.
};

/// One cluster's sacct calls: at most one in a turn, for all controllers that share a poll folder.
///
/// Whoever creates `sacct.N` makes the call and publishes `records.N`. A controller whose jobs were not
/// in it leaves a `query` file, which the next call includes.
class Accounting {
 public:
  Accounting(Context& context, std::string cluster);

  void ask(std::uint64_t turn, AccountingQuery query);
  /// The rows that have arrived, which may be late ones for an earlier query.
  std::vector<JobRow> advance();
  /// Whether the answer to the last query is still worth waiting for.
  bool awaited() const { return context_.now() < awaited_until_; }
  /// Whether this turn's call was another controller's, and left out jobs of the last query.
  bool was_left_out() const { return was_left_out_; }

 private:
  void add_waiting_queries(AccountingQuery& query);
  std::vector<JobRow> finish_own_call(const CommandResult& result);
  std::vector<JobRow> receive(std::string_view answer);

  Context& context_;
  std::string cluster_;
  PollFileNames names_;
  bool is_off_ = false;
  bool failure_reported_ = false;

  std::uint64_t turn_ = 0;
  AccountingQuery query_;
  std::optional<CommandId> call_;
  Instant awaited_until_ = Instant::min();
  Instant next_check_at_;
  bool was_left_out_ = false;
};

}  // namespace stint::slurm
