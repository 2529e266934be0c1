#pragma once

#include <optional>

#include "context.hpp"
#include "site_text.hpp"

namespace stint::slurm {

/// Reads the site's configuration and its machines, each only on demand, and caches both on the board.
class Site {
 public:
  explicit Site(Context& context) : context_(context) {}

  /// Whether `facts` are worth using: they are read, or have been waited for long enough.
  /// The first call starts to read them.
  bool want_facts();
  const SiteFacts& facts() const { return facts_; }
  /// Null until read. Later readings replace the contents, in `advance`.
  const Cluster* want_cluster();
  void advance();

 private:
  enum class Stage { idle, begin, partitions, nodes, identity, associations };

  void finish_config(const CommandResult& result);
  void begin_cluster();
  void continue_cluster(const CommandResult& result);
  void ask(Stage stage, const std::vector<std::string>& argv);
  void adopt_cluster();
  std::optional<std::string> read_if_younger(const std::string& name, Duration limit);

  Context& context_;

  SiteFacts facts_;
  std::optional<CommandId> config_call_;
  std::optional<Instant> facts_awaited_until_;
  Instant next_config_at_ = Instant::min();

  std::optional<Cluster> cluster_;
  Stage stage_ = Stage::idle;
  ClusterTexts texts_;
  std::optional<CommandId> cluster_call_;
  Instant next_cluster_at_ = Instant::min();
  int cluster_failures_ = 0;
};

}  // namespace stint::slurm
