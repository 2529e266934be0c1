#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stint/protocol/executor.hpp"

// The jobs that squeue and sacct list. Both start with the same columns, and end with the name.
namespace stint::slurm {

inline constexpr std::string_view squeue_columns =
    "JobArrayID:|,State:|,exit_code:|,NodeList:|,Reason:|,EndTime:|,Partition:|,PreemptTime:|,PriorityLong:|,"
    "Account:|,QOS:|,tres-alloc:|,Name:";
inline constexpr std::string_view sacct_columns = "JobID,State,ExitCode,NodeList,Reason,End,JobName";

inline constexpr protocol::Token no_token{0};

struct JobRow {
  protocol::JobStatus status;
  bool is_element = false;  ///< The id has an array index.
  /// It failed without getting a node, which is how a submission that sbatch refused is listed.
  bool looks_refused = false;
  /// What it asks for, as Slurm has it. Null unless it waits for a limit of a QOS or an account.
  std::shared_ptr<const Request> limited_request;
};

/// `stint:STEP:TOKEN`.
std::string job_name(std::string_view step, protocol::Token token, std::string_view run_name = {});
/// The lines that list jobs of stint's, without other jobs and without a site's notices.
std::string own_lines(std::string_view output);
/// squeue's lines for the user's other jobs, with `no_token` in place of their names. A site's filter may
/// have renamed one of stint's, which is then known by its id.
std::string nameless_lines(std::string_view output);
/// One row for each of stint's jobs and array elements.
std::vector<JobRow> parse_job_rows(std::string_view output);

}  // namespace stint::slurm
