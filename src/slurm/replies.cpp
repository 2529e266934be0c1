#include "replies.hpp"

#include <fmt/core.h>

#include <set>

#include "arguments.hpp"
#include "words.hpp"

namespace stint::slurm {
namespace {

using Kind = protocol::Reply::Kind;

constexpr std::string_view submission_failed = "Batch job submission failed: ";

/// The last few distinct lines of a command's error output, on one line.
std::string words_of(const CommandResult& result) {
  constexpr std::size_t most_lines = 6;
  constexpr std::size_t longest_line = 300;
  const auto lines = split(trim(result.err).empty() && result.status != 0 ? result.out : result.err, '\n');
  std::vector<std::string> kept;
  for (auto next = lines.rbegin(); next != lines.rend() && kept.size() < most_lines; ++next) {
    std::string_view line = trim(*next);
    for (const std::string_view prefix : {"sbatch: ", "squeue: ", "scancel: ", "sacct: ", "error: "}) {
      if (line.starts_with(prefix)) line.remove_prefix(prefix.size());
    }
    std::string shown = printable(line, longest_line);
    if (!shown.empty() && std::find(kept.begin(), kept.end(), shown) == kept.end()) {
      kept.insert(kept.begin(), std::move(shown));
    }
  }
  return kept.empty() ? fmt::format("exit status {}", result.status) : join(kept, "; ");
}

bool lost_contact(std::string_view text) {
  return contains_any(text,
                      {"Socket timed out", "Zero Bytes were transmitted", "Unable to contact slurm",
                       "Unexpected message received", "Unexpected missing socket", "Insane message length",
                       "Protocol authentication error", "Header lengths are longer", "Connection re",
                       "Connection timed out", "Broken pipe"});
}

bool is_transient(std::string_view error) {
  return contains_any(error,
                      {"(connect failure)", "Unable to create job record", "Requested nodes are busy",
                       "Required ports are in use", "in standby mode", "System submissions disabled",
                       "Required partition not available", "Rate limit exceeded", "I/O error writing script",
                       "Could not establish a configuration source", "Unable to process configuration file"});
}

bool is_permanent(std::string_view error) {
  return contains_any(
      error,
      {"Invalid ", "No partition specified", "not permitted", "Access/permission denied", "Access denied",
       "configuration is not available", "configuration not available", "More processors requested",
       "Memory required by task", "Memory specification", "specification invalid", " is invalid",
       "specification required", "Job dependency problem", "too long", "violates accounting/QOS policy",
       "is not available", "Multiple partition job request"});
}

/// sbatch gave up before it sent anything.
bool is_usage_error(std::string_view error) {
  return contains_any(
      error, {"error: Invalid ", "error: invalid ", "unrecognized option", "invalid option", "is ambiguous",
              "requires an argument", "doesn't allow an argument", "mutually exclusive", "is not a valid",
              "Batch script is empty", "Unable to open file", "cli_filter plugin terminated",
              "known by database", "command not found"});
}

bool is_submit_limit(std::string_view errors) {
  return contains_any(errors, {"MaxSubmitJob", "GrpSubmitJob"});
}

bool objects_to_mem(std::string_view errors) {
  return contains_any(errors, {"--mem", "mem-per-cpu"}) &&
         !contains_any(errors, {"Invalid --mem specification", "mutually exclusive"});
}

Kind classify(const CommandResult& result, bool sent_mem) {
  const std::string_view errors = result.err;
  // Earlier lines may be a site's notices, or tell of retries that sbatch made by itself.
  const std::size_t verdict = errors.rfind(submission_failed);
  const bool was_sent = verdict != std::string_view::npos;
  const std::string_view error = was_sent ? before(errors.substr(verdict), '\n') : errors;

  if (was_killed(result)) return Kind::ambiguous;
  if (is_transient(error) && (was_sent || !contains(error, "Socket timed out"))) return Kind::deferred;
  if (lost_contact(error)) return Kind::ambiguous;
  if (result.status == CommandResult::not_started && error.starts_with("cannot start")) {
    return contains(error, "too long") ? Kind::rejected : Kind::deferred;
  }
  if (was_sent) {
    if (contains_any(error, {"Resource temporarily unavailable", "MaxJobCount"})) return Kind::over_limit;
    if (contains(error, "accounting/QOS policy") && is_submit_limit(errors)) return Kind::over_limit;
    if (is_permanent(error)) return Kind::rejected;
    // A site's submit filter explains itself, and then returns no particular code.
    if (contains(error, "Unspecified error") && contains(errors.substr(0, verdict), "\n"))
      return Kind::rejected;
  } else {
    if (is_usage_error(error)) return Kind::rejected;
    if (contains(error, "can't be reached now")) return Kind::deferred;
  }
  return sent_mem && objects_to_mem(errors) ? Kind::rejected : Kind::ambiguous;
}

bool is_cluster_name(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c != ';'; });
}

/// The lines that are `123` or `123;cluster`, which a site's notices may surround.
std::set<std::string_view> id_lines(std::string_view output) {
  constexpr std::string_view sentence = "Submitted batch job ";  // From a wrapper that drops --parsable.
  std::set<std::string_view> lines;
  for (std::string_view line : split(output, '\n')) {
    line = trim(line);
    if (line.starts_with(sentence)) line.remove_prefix(sentence.size());
    if (is_digits(before(line, ';')) && (!contains(line, ";") || is_cluster_name(after(line, ';')))) {
      lines.insert(line);
    }
  }
  return lines;
}

}  // namespace

SbatchVerdict judge_sbatch(const CommandResult& result, const protocol::Submission& submission,
                           bool use_mem_per_cpu) {
  SbatchVerdict verdict;
  protocol::Reply& reply = verdict.reply;
  reply.token = submission.token;
  reply.cluster = requested_cluster(submission.request);
  if (result.status == 0) {
    if (const auto ids = id_lines(result.out); ids.size() == 1) {
      reply.job_id = before(*ids.begin(), ';');
      if (contains(*ids.begin(), ";")) reply.cluster = after(*ids.begin(), ';');
    } else {
      reply.kind = Kind::ambiguous;
      reply.words = fmt::format("sbatch gave no single job id, but `{}`", printable(trim(result.out)));
    }
    return verdict;
  }
  const bool sent_mem = submission.request.mem && !use_mem_per_cpu;
  reply.kind = classify(result, sent_mem);
  reply.words = words_of(result);
  verdict.is_unknown_error =
      reply.kind == Kind::ambiguous && !was_killed(result) && !lost_contact(result.err);
  if (reply.kind != Kind::rejected) return verdict;
  if (submission.jobs > 1 && contains(result.err, "Invalid job array specification")) {
    reply.kind = Kind::deferred;
    verdict.array_too_large = true;
  } else if (sent_mem && objects_to_mem(result.err)) {
    reply.hint = "if this site refuses `--mem`, set `use_mem_per_cpu = true` under `[slurm]`";
  }
  return verdict;
}

std::optional<std::string> listing_failure(const CommandResult& result) {
  // Some releases exit 0 after an error. Other complaints, as about slurm.conf, may come with every call.
  if (result.status != 0 || lost_contact(result.err) || contains(result.err, "slurm_load_")) {
    return words_of(result);
  }
  if (!result.out.empty() && result.out.back() != '\n') return "its output was cut off";
  return std::nullopt;
}

std::optional<std::string> squeue_failure(CommandResult result) {
  // It asks for the partitions only to sort by them, and lists the jobs even where they are private.
  constexpr std::string_view harmless = "slurm_load_partitions: Access/permission denied";
  if (const std::size_t at = result.err.find(harmless); at != std::string::npos)
    result.err.erase(at, harmless.size());
  return listing_failure(result);
}

bool is_refused_for_good(const CommandResult& result) {
  // scontrol prints some of its errors as output.
  return contains_any(result.err + result.out,
                      {"Access/permission denied", "command not found", "known by database"});
}

std::optional<std::string> scancel_failure(const CommandResult& result) {
  bool some_had_ended = false;
  for (const std::string_view line : split(result.err, '\n')) {
    if (contains_any(line, {"Invalid job id", "already completing or completed", "already finished"})) {
      some_had_ended = true;
    } else if (lost_contact(line) || contains(line, "Kill job error")) {
      return words_of(result);
    }
  }

  if (result.status == 0 || (some_had_ended && !was_killed(result))) return std::nullopt;
  return words_of(result);
}

bool says_accounting_is_off(const CommandResult& result) {
  return contains_any(result.err, {"accounting storage is disabled",
                                   "not running a supported accounting_storage", "command not found"});
}

bool log_blames_memory(std::string_view log_tail) {
  return contains_any(log_tail,
                      {"Exceeded job memory limit", "Exceeded step memory limit", "oom-kill", "oom_kill"});
}

}  // namespace stint::slurm
