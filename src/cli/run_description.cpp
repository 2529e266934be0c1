#include "run_description.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>

#include "stint/base/files.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "terminal.hpp"

namespace stint::cli {
namespace {

using expr::Value;

/// Empty outside a repository, and if git is missing or slow.
std::string git_status(const std::string& folder) {
  std::string_view top = folder;
  while (top != "/" && !try_stamp_of(join_path(top, ".git"))) top = parent_of(top);
  if (top == "/") return {};
  const std::string command = fmt::format(
      "timeout -s KILL 10 git -C {} --no-optional-locks -c core.fsmonitor= status --porcelain=v2 --branch "
      "--untracked-files=no </dev/null 2>/dev/null",
      shell_quote(folder));
  std::FILE* output = ::popen(command.c_str(), "re");
  if (output == nullptr) return {};
  // The commit and the first change come within this much.
  std::array<char, 4096> start;
  const std::size_t length = std::fread(start.data(), 1, start.size(), output);
  ::pclose(output);
  return {start.data(), length};
}

}  // namespace

std::string describe_run(const Value& params, const std::string& workflow_path) {
  constexpr std::string_view head = "# branch.oid ";
  const std::string status = git_status(std::string(parent_of(workflow_path)));
  std::string commit;
  bool has_changes = false;
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(head) && !line.ends_with(')')) commit = line.substr(head.size());
    has_changes |= !line.empty() && !line.starts_with('#');
  }
  return data::to_json(object(
      {{"params", params}, {"commit", Value::text(commit)}, {"has_changes", Value::boolean(has_changes)}}));
}

RunDescription read_description(const graph::AsRun& as_run) try {
  const Value parsed = data::parse(as_run.run, "run.json");
  if (!parsed.is(Value::Kind::table)) return {};
  const expr::Table fields = parsed.as_table();
  return {*fields.find("params"), expr::scalar_text(*fields.find("commit")).value_or(""),
          expr::scalar_text(*fields.find("has_changes")) == "true"};
} catch (const Error&) {
  return {};  // Parameters may pass the limits of a data file, or hold bytes that JSON does not.
}

}  // namespace stint::cli
