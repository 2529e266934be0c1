#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stint/store/store.hpp"

namespace stint::store {

/// An attempt, with all that was kept of what it did. What an earlier release did not record is left empty.
struct Production {
  controller::Attempt attempt;
  std::int64_t run = 0;
  std::optional<graph::AsRun> as_run;
  std::optional<std::vector<graph::Input>> used;
  std::optional<std::string> result;
};

/// What `why` and `results` ask of a store.
class Provenance {
 public:
  explicit Provenance(Store& store) : store_(store), database_(store.database()) {}

  std::optional<Production> of_attempt(std::int64_t id);
  /// The attempt that made a file, or 0. With `before`, the one that had last made it when that attempt
  /// began.
  std::int64_t maker_of(const graph::MadeFile& file, std::optional<std::int64_t> before = {});
  /// The successful attempts of the tasks that a selector picks, in any run, oldest first. Remakes are left
  /// out.
  std::vector<std::int64_t> successes(std::string_view selector);
  /// A task that has changed this output in place. Empty if none has.
  std::string changer_of(std::string_view key);

 private:
  Store& store_;
  Database& database_;
};

}  // namespace stint::store
