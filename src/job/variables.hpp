#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stint::job {

/// The NAME=VALUE entries of an environment.
class Variables {
 public:
  explicit Variables(std::vector<std::string> entries) : entries_(std::move(entries)) {}

  std::optional<std::string> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  /// Removes the entries that start with this text.
  void remove(std::string_view start);
  const std::vector<std::string>& entries() const { return entries_; }

 private:
  std::vector<std::string> entries_;
};

/// What a job's tasks inherit of the job's own variables.
Variables variables_for_tasks(Variables job);

}  // namespace stint::job
