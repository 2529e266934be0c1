#pragma once

#include <set>
#include <variant>

#include "budget.hpp"
#include "evidence.hpp"
#include "ranking.hpp"
#include "retry.hpp"
#include "route.hpp"
#include "site_picture.hpp"
#include "stint/controller/controller.hpp"

namespace stint::controller {

/// A ready task with its request.
struct Sized {
  graph::TaskIndex task = 0;
  Request request;
  Demand uses;  ///< What its attempt takes of the limits.
  Route route;
  Rank rank;
  /// Its memory in a worker, if it asks for none.
  Mebibytes default_mem;
  int number = 1;
  bool keeps_outputs = false;
  bool has_learned_time = false;
  bool may_grow = false;  ///< Its `mem` was learned, so it may be rounded up to share an array.
  /// The longest job that its partition allows, if that matters and is limited.
  std::optional<std::chrono::minutes> longest_job;
  std::string sizing;
  std::vector<double> mem_features;
  std::vector<double> time_features;
  std::vector<double> gpu_features;
  Sharing sharing;

  bool shares_gpu() const { return sharing.gpu && sharing.gpu->is_shared; }
  protocol::Resources share() const {
    return {request.total_cpus(), request.mem.value_or(default_mem), request.gpus};
  }
};

/// Turns what the workflow asks for into what a job asks for: learned, grown, and placed.
class Sizer {
 public:
  struct NeedsCluster {};
  struct Withdrawn {};  ///< The graph has taken the task back.
  struct Refusal {
    std::string cause;
  };
  using Answer = std::variant<Sized, NeedsCluster, Withdrawn, Refusal>;

  Sizer(graph::Graph& graph, const Ports& ports, const Budget& budget, Observer& observer,
        const Options& options)
      : graph_(graph), ports_(ports), budget_(budget), observer_(observer), options_(options) {}

  Answer size(graph::TaskIndex task, std::span<const Attempt> past, Instant now);
  Evidence& evidence(graph::StepIndex step);
  /// Ignored for a step whose evidence has not been read yet, since the journal has it.
  void observe(graph::StepIndex step, sizing::Resource resource, const sizing::Observation& observation);

  /// Starts to read the `cluster` value if need be. False until that is done. It stays the same for the run.
  bool knows_cluster(Instant now);
  /// Null while the cluster of this name is being read.
  const SitePicture* picture_of(const std::string& cluster, Instant now);
  /// The scheduler has turned jobs down for their number, so its limit may be zero.
  void note_submit_limit() { has_met_submit_limit_ = true; }
  /// Writes `$STINT_CLUSTER` the first time. The cluster must be known.
  const std::string& cluster_file();
  /// Whether the step's script, or a program beside the workflow that it names, reads that file.
  bool reads_cluster_file(graph::StepIndex step);

 private:
  /// Whether the task, as it is now, was cut short in this run or an earlier one. Nothing if the graph has
  /// taken it back.
  std::optional<bool> has_checkpoint(graph::TaskIndex task);
  /// Whether no worker should get it. Also sets what it gets in one if it asks for no memory.
  bool shuns_workers(const workflow::Step& step, const graph::ResourceNeeds& ask, const SitePicture& site,
                     Sized& sized);
  sizing::Need need_of(const graph::ResourceNeeds& ask) const;
  Ceilings ceilings_of(const graph::ResourceNeeds& ask, const SitePicture* site) const;
  Demand uses_of(const workflow::Step& step, const graph::ResourceNeeds& ask, Venue venue,
                 bool shares_gpu) const;
  /// Settles what it shares, now that its route is known.
  void share(const graph::ResourceNeeds& ask, const Evidence::Question& mem, bool has_grown, Sized& sized);
  void fit_to_machine(const workflow::Step& step, Request& request);
  /// Picks the partition and the GPU type. Returns why nothing fits, if so.
  std::string place(graph::ResourceNeeds& ask, const SitePicture& site, bool stretches_time,
                    Sized& sized) const;

  graph::Graph& graph_;
  const Ports& ports_;
  const Budget& budget_;
  Observer& observer_;
  const Options& options_;
  std::map<graph::StepIndex, Evidence> evidence_;
  std::map<graph::StepIndex, bool> reads_cluster_file_;
  std::map<std::string, SitePicture> pictures_;  ///< By cluster.
  std::optional<expr::Value> cluster_;
  bool has_sized_ = false;
  bool has_met_submit_limit_ = false;
  bool has_written_cluster_file_ = false;
  bool has_told_of_no_gpu_ = false;
  std::set<std::string> steps_cut_to_fit_;
  std::set<graph::StepIndex> steps_with_whole_gpus_;
  std::set<LimitId> limits_in_the_way_;  ///< Those that the user has been told of.
};

}  // namespace stint::controller
