#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "stint/graph/history.hpp"

namespace stint::graph {

/// The other runs of the same workflow, which `--name` tells apart. Each output has one owner among them, and
/// only the owner writes it. Methods take keys, as History's do.
class Siblings {
 public:
  struct Owner {
    std::string name;                      ///< Empty for the run that has none.
    History* past = nullptr;               ///< Never null. It is valid until the next call.
    bool is_at_work = false;               ///< It is making the output, or may yet.
    std::optional<Fingerprint> in_flight;  ///< Of the attempt that is making it.
    int next_term = 0;                     ///< For `take_over`.
  };

  virtual ~Siblings() = default;

  virtual bool exist() = 0;
  /// Nothing if the output is this run's, or no run's. `task` would make it here.
  virtual std::optional<Owner> owner_of(const std::string& key, const std::string& task) = 0;
  /// Makes the output this run's, unless it is another's.
  virtual bool claim(const std::string& key) = 0;
  /// False if the owner has moved since `owner_of`, or another run was first.
  virtual bool take_over(const std::string& key, const Owner& owner) = 0;
  /// Whether tasks that wait for an owner should look again. The more there are, the less often they do.
  virtual bool is_time_to_look(std::size_t tasks) = 0;

  /// Notes that this run uses the output.
  virtual void share(const std::string& key) = 0;
  /// Whether it has, with the parameters that it has now.
  virtual bool has_shared(const std::string& key) = 0;
  /// Takes that note back. Returns whether no run uses the output any more.
  virtual bool release(const std::string& key) = 0;
};

/// "the run `cortex`".
std::string describe_run(const std::string& name);

}  // namespace stint::graph
