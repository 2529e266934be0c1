#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "stint/controller/controller.hpp"
#include "stint/graph/siblings.hpp"
#include "stint/store/store.hpp"

namespace stint::runner {

bool is_run_name(std::string_view text);
/// The names of the workflow's runs that have one, sorted.
std::vector<std::string> run_names(const protocol::Layout& layout);

/// The workflow's other runs, as their snapshots and the links in Layout::owners show them.
/// docs/protocol.md has the rules.
class NamedRuns final : public graph::Siblings {
 public:
  /// With `read_only`, every claim succeeds and nothing is written.
  NamedRuns(protocol::Layout own, std::string folder, const std::vector<workflow::Override>& parameters,
            graph::Disk::Access access);

  bool exist() override;
  std::optional<Owner> owner_of(const std::string& key, const std::string& task) override;
  bool claim(const std::string& key) override;
  bool take_over(const std::string& key, const Owner& owner) override;
  bool is_time_to_look(std::size_t tasks) override;
  void share(const std::string& key) override;
  bool has_shared(const std::string& key) override;
  bool release(const std::string& key) override;

  /// What they have measured since the last call, for the steps that learn.
  std::vector<controller::Observed> take_observations(const workflow::Workflow& workflow);

 private:
  /// One owner's time with an output.
  struct Term {
    int number = -1;
    std::string run;
    std::string controller;  ///< The one that made the link.
  };

  /// Another run, as last read.
  struct View {
    std::unique_ptr<store::Store> store;
    std::optional<FileStamp> stamp;  ///< Of its snapshot.
    std::string controller;          ///< Empty if it has none.
    bool is_starting = false;        ///< What the snapshot says is older than that controller.
    std::unordered_map<std::string, graph::Fingerprint> in_flight;  ///< By the keys of outputs.
    Instant good_until;
  };

  std::string entry_of(const std::string& key) const;
  Term latest_term(const std::string& key) const;
  bool begin_term(const std::string& key, int number);
  View& view_of(const std::string& name);
  /// Whether the run without a name has made this output, or is making it, from before there were links.
  bool is_unnamed_runs(const std::string& key);
  void make_folder(const std::string& path) const;

  protocol::Layout own_;
  std::string folder_;
  std::string parameters_;  ///< Their digest.
  std::string identity_ = ProcessIdentity::current().text();
  bool is_writable_;
  bool exist_ = false;
  Instant next_check_ = Instant::min();
  Instant next_look_ = Instant::min();
  std::map<std::string, View> views_;
  Instant next_borrowing_ = Instant::min();
  std::map<std::string, std::optional<FileStamp>> borrowed_from_;
  std::unordered_set<Digest> borrowed_;
};

}  // namespace stint::runner
