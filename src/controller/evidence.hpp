#pragma once

#include <deque>

#include "stint/controller/journal.hpp"
#include "stint/graph/graph.hpp"

namespace stint::controller {

/// What one step's past tasks have used. It answers that step's `learn`.
class Evidence final : public graph::Learner {
 public:
  /// What `learn` was asked for one resource since `begin_task`.
  struct Question {
    bool was_asked = false;
    double guess = 0;
    std::vector<double> features;
    sizing::Estimate estimate;  ///< With the amount that was answered.
  };

  /// `journal` may be null.
  Evidence(const workflow::Workflow& workflow, const workflow::Step& step, Journal* journal);

  Digest script() const { return script_; }
  void observe(sizing::Resource resource, const sizing::Observation& observation);
  /// Goes up with each observation that `learn` could use.
  std::size_t revision() const { return revision_; }

  void begin_task() { questions_ = {}; }
  void begin_key(std::string_view key) override { is_for_gpu_ = key == "gpu_mem"; }
  expr::Value learn(const expr::Value& guess, std::span<const double> features) override;
  /// For a step that shares GPUs with no `gpu_mem`. Nothing until there is evidence.
  std::optional<Mebibytes> learn_gpu_memory();
  const Question& question(sizing::Resource resource) const {
    return questions_.at(static_cast<std::size_t>(resource));
  }
  /// A line for each resource that was asked about.
  std::string explain() const;

  bool learns() const { return learns_[0] || learns_[1] || learns_[2]; }
  bool wants_probes() const;
  /// The mean run time of the latest tasks of the current script.
  std::optional<Duration> typical_time() const;
  std::optional<Duration> longest_time() const;

 private:
  const sizing::Estimate& ask(sizing::Resource resource, double guess, std::span<const double> features);

  Digest script_;
  std::array<sizing::Model, 3> models_;
  std::array<Question, 3> questions_;
  std::array<bool, 3> learns_{};
  std::deque<double> recent_seconds_;
  std::size_t revision_ = 0;
  bool is_for_gpu_ = false;
  bool learns_gpu_type_ = false;  ///< `gpu_mem` has `learn`, so evidence changes what its jobs ask for.
};

}  // namespace stint::controller
