#pragma once

#include <optional>

#include "context.hpp"
#include "shared_reply.hpp"
#include "site_text.hpp"

namespace stint::slurm {

/// Reads one cluster's configuration and its machines, each only on demand, and shares both in the poll
/// folder.
class SiteReader {
 public:
  /// `name` is empty for the default cluster.
  SiteReader(Context& context, std::string name);

  /// True once `facts` have been read, or the wait for them has timed out.
  /// The first call starts to read them.
  bool want_facts();
  const SiteFacts& facts() const { return facts_; }
  /// Null while it is being read. If a later reading fails, the earlier one is used.
  const Cluster* want_cluster();
  /// However old it is. Null if there has been none.
  const Cluster* last_cluster() const { return cluster_ ? &*cluster_ : nullptr; }
  void advance();

 private:
  /// The text that a call fills in.
  using Part = std::string ClusterTexts::*;

  void load_config();
  void finish_config(const CommandResult& result);
  void load_cluster();
  /// Empty if this part is of no use here.
  std::vector<std::string> command_for(Part part) const;
  std::vector<std::string> addressed(std::vector<std::string> argv) const;
  void ask_next();
  void continue_cluster(const CommandResult& result);
  void adopt_cluster();

  Context& context_;
  std::string name_;

  SiteFacts facts_;
  SharedReply shared_config_;
  bool wants_config_ = false;
  std::optional<CommandId> config_call_;
  std::optional<Instant> facts_awaited_until_;
  Instant next_config_at_ = Instant::min();

  std::optional<Cluster> cluster_;
  SharedReply shared_cluster_;
  bool wants_cluster_ = false;
  ClusterTexts texts_;
  std::size_t parts_read_ = 0;
  std::optional<CommandId> cluster_call_;
  Instant next_cluster_at_ = Instant::min();
  int cluster_failures_ = 0;
};

}  // namespace stint::slurm
