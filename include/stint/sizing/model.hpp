#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "stint/base/hash.hpp"
#include "stint/base/sharing.hpp"

// What `learn` asks for. docs/sizing-method.md has the method and the reasons.
namespace stint::sizing {

/// Amounts are bytes or seconds.
enum class Resource { memory, time, gpu_memory };

struct Observation {
  std::vector<double> features;
  double amount = 0;
  bool lower_bound = false;  ///< The attempt was killed: it needed more than `amount`.
  double seconds = 0;        ///< How long it ran.
  Digest script = 0;         ///< Of the step's script template.
};

struct Estimate {
  double amount = 0;
  std::size_t evidence = 0;  ///< Observations behind it. With none, `amount` is the guess.
  // Of what such a task uses, with no margin.
  double mean = 0;
  double deviation = 0;
};

/// For a task that asks for `request`. What that has beyond the estimate, the user expects it to use.
ExpectedUse expected_use(const Estimate& estimate, Mebibytes request);

/// How many recent observations of a step are worth storing.
inline constexpr std::size_t remembered = 512;

/// Probes that tell a line from a curve. Each costs a whole guess, so more rarely pay.
inline constexpr std::size_t probes_wanted = 3;

/// One step's need of one resource. Not for several threads at once, since estimates are cached.
class Model {
 public:
  Model(Resource resource, Digest current_script) : resource_(resource), script_(current_script) {}

  /// Oldest first. One whose amount is not a positive number is dropped.
  void observe(const Observation& observation);
  /// Uses only the observations that have as many features.
  Estimate estimate(double guess, std::span<const double> features) const;
  /// There is too little evidence of the current script to size a whole fan-out.
  bool wants_probes() const;
  /// A line or two for people, without a final newline.
  std::string explain(double guess, std::span<const double> features) const;

 private:
  class Fit;
  const Fit& fit_for(std::size_t feature_count) const;

  Resource resource_;
  Digest script_;
  std::deque<Observation> history_;
  std::size_t completed_ = 0;  ///< Attempts of the current script that were not killed.
  std::size_t unfitted_ = 0;   ///< Observations that `fits_` may not know of.
  mutable std::map<std::size_t, std::shared_ptr<const Fit>> fits_;  ///< By number of features.
};

/// The positions of up to `count` tasks that span the features, the most telling first.
std::vector<std::size_t> choose_probes(const std::vector<std::vector<double>>& features, std::size_t count);

}  // namespace stint::sizing
