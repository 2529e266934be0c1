#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "sizer.hpp"

namespace stint::controller {

/// Sends a `cache` task that may be in the store to this machine first, so that a hit costs no job. That
/// attempt, a lookup, restores the task or gives it back. It also does the waiting while another run makes
/// the entry, so that no allocation stands idle.
class CacheLookups {
 public:
  CacheLookups(graph::Graph& graph, const Options& options) : graph_(graph), options_(options) {}

  /// For a task that an attempt has given back.
  void note_return(const std::string& task, protocol::CacheOutcome outcome);
  void note_ready(graph::TaskIndex task, bool has_failed);
  bool is_due(graph::TaskIndex task) const { return due_.contains(task); }
  Sized size_of_lookup(graph::TaskIndex task) const;
  /// Tells an attempt what to do if another is making its entry.
  void direct(graph::TaskIndex task, const Route& route, protocol::CacheSpec& spec);

 private:
  struct Returns {
    int times_busy = 0;
    protocol::CacheOutcome last = protocol::CacheOutcome::none;
  };

  graph::Graph& graph_;
  const Options& options_;
  std::unordered_set<graph::TaskIndex> due_;
  std::unordered_map<std::string, Returns> returns_;
};

}  // namespace stint::controller
