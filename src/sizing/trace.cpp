// Reads the two forms of trace.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
#include "stint/base/units.hpp"
#include "stint/sizing/replay.hpp"

namespace stint::sizing {
namespace {

constexpr double largest_cell = 1e18;
constexpr const char* forms_hint =
    "a trace is a CSV file with the columns step, input_bytes, peak_rss_bytes, runtime_s and "
    "requested_bytes, or a Nextflow trace file with name or process, rchar, peak_rss, realtime and memory";

std::optional<double> parse_bytes(std::string_view text) {
  const auto number = parse_number(text);
  return number ? number : parse_size(text);
}

/// Nextflow writes bare milliseconds, or `345ms`, `3.2s` and `1h 3m 4s`.
std::optional<double> parse_nextflow_time(std::string_view text) {
  if (const auto milliseconds = parse_number(text.ends_with("ms") ? text.substr(0, text.size() - 2) : text)) {
    return *milliseconds / 1000;
  }
  const auto duration = parse_duration(text);
  return duration ? std::optional(duration->count()) : std::nullopt;
}

class RowReader {
 public:
  RowReader(const expr::Value& row, std::size_t number, std::string_view name)
      : row_(row), number_(number), name_(name) {
    if (!row.is(expr::Value::Kind::table)) fail("it is not a row of named columns", forms_hint);
  }

  bool has(std::string_view column) const { return row_.as_table().find(column) != nullptr; }

  void require(std::initializer_list<std::string_view> columns) const {
    for (const std::string_view column : columns) {
      if (!has(column))
        throw Error(fmt::format("`{}` has no column `{}`", printable(name_), column), forms_hint);
    }
  }

  /// Empty for what is absent, blank or `-`.
  std::string text(std::string_view column) const {
    const expr::Value* cell = row_.as_table().find(column);
    const std::string whole = cell != nullptr ? expr::scalar_text(*cell).value_or("") : "";
    return trim(whole) == "-" ? "" : std::string(trim(whole));
  }

  std::optional<double> amount(std::string_view column, std::optional<double> (*parse)(std::string_view),
                               std::string_view kind) const {
    const std::string cell = text(column);
    if (cell.empty()) return std::nullopt;
    const auto value = parse(cell);
    if (!value || !(*value >= 0 && *value <= largest_cell)) {
      fail(fmt::format("`{}` is `{}`, which is not {}", column, printable(cell, 40), kind));
    }
    return value;
  }

  std::optional<double> bytes(std::string_view column) const { return amount(column, parse_bytes, "a size"); }

  [[noreturn]] void fail(std::string_view cause, std::string hint = {}) const {
    throw Error(fmt::format("`{}`, row {}: {}", printable(name_), number_, cause), std::move(hint));
  }

 private:
  const expr::Value& row_;
  std::size_t number_;
  std::string_view name_;
};

TraceRow read_plain(const RowReader& row) {
  const std::initializer_list<std::string_view> needed{"step", "input_bytes", "peak_rss_bytes", "runtime_s"};
  row.require(needed);
  for (const std::string_view column : needed) {
    if (row.text(column).empty()) row.fail(fmt::format("`{}` is empty", column));
  }
  return {.step = row.text("step"),
          .input = *row.bytes("input_bytes"),
          .peak = *row.bytes("peak_rss_bytes"),
          .seconds = *row.amount("runtime_s", parse_number, "a number of seconds"),
          .requested = row.bytes("requested_bytes").value_or(0)};
}

bool is_nextflow(const RowReader& row) {
  return !row.has("step") && (row.has("process") || row.has("name") || row.has("peak_rss"));
}

bool has_succeeded(const RowReader& row) {
  const std::string status = to_lower(row.text("status"));
  return status.empty() ? is_one_of(row.text("exit"), {"", "0"}) : is_one_of(status, {"completed", "cached"});
}

std::string process_of(const RowReader& row) {
  std::string step = row.text("process");
  if (step.empty()) step = row.text("name").substr(0, row.text("name").find(" ("));
  if (step.empty()) row.fail("it names no process");
  return step;
}

double seconds_of(const RowReader& row) {
  return row.amount(row.has("realtime") ? "realtime" : "duration", parse_nextflow_time, "a duration")
      .value_or(0);
}

std::optional<TraceRow> read_nextflow(const RowReader& row) {
  row.require({row.has("process") ? "process" : "name", "peak_rss",
               row.has("realtime") || !row.has("duration") ? "realtime" : "duration"});
  const double peak = has_succeeded(row) ? row.bytes("peak_rss").value_or(0) : 0;
  if (peak == 0) return std::nullopt;
  return TraceRow{.step = process_of(row),
                  .input = row.bytes("rchar").value_or(0),
                  .peak = peak,
                  .seconds = seconds_of(row),
                  .requested = row.bytes("memory").value_or(0),
                  .is_one_attempt = true};
}

}  // namespace

std::vector<TraceRow> read_trace(const expr::Value& rows, std::string_view name) {
  if (!rows.is(expr::Value::Kind::list) || rows.as_list().empty()) {
    throw Error(fmt::format("`{}` has no rows of tasks", printable(name)), forms_hint);
  }
  std::vector<TraceRow> trace;
  std::size_t number = 0;
  for (const expr::Value& value : rows.as_list()) {
    const RowReader row(value, ++number, name);
    if (!is_nextflow(row)) {
      trace.push_back(read_plain(row));
    } else if (auto task = read_nextflow(row)) {
      trace.push_back(std::move(*task));
    }
  }
  if (trace.empty()) {
    throw Error(fmt::format("`{}` has no task that succeeded and has a `peak_rss`", printable(name)));
  }
  return trace;
}

std::vector<FailedAttempt> read_failures(const expr::Value& rows, std::string_view name) {
  std::vector<FailedAttempt> failures;
  std::size_t number = 0;
  for (const expr::Value& value : rows.as_list()) {
    const RowReader row(value, ++number, name);
    if (!is_nextflow(row) || has_succeeded(row)) continue;
    // The kernel ends a task that passes its memory with SIGKILL, which a shell reports as 137.
    failures.push_back(
        {process_of(row), row.bytes("memory").value_or(0) * seconds_of(row), row.text("exit") == "137"});
  }
  return failures;
}

}  // namespace stint::sizing
