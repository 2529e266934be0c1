#include "site_reader.hpp"

#include <fmt/core.h>

#include <array>

#include "limits_text.hpp"
#include "replies.hpp"
#include "shared_squeue.hpp"
#include "stint/base/text.hpp"

namespace stint::slurm {
namespace {

constexpr Duration config_lifetime = std::chrono::hours(24);
constexpr Duration config_retry = std::chrono::minutes(10);
/// How long the first submission waits for the configuration.
constexpr Duration config_timeout{3};

/// A reading takes up to six calls, which must stay a small part of the site's budget.
Duration cluster_lifetime(const Options& options) {
  return std::chrono::minutes(
      std::max(10, options.calls_per_minute > 0 ? 120 / options.calls_per_minute : 0));
}

/// The texts that describe a cluster, in the order in which they are read.
constexpr std::array parts = {&ClusterTexts::partitions, &ClusterTexts::nodes,        &ClusterTexts::samples,
                              &ClusterTexts::identity,   &ClusterTexts::associations, &ClusterTexts::qos,
                              &ClusterTexts::accounts};
constexpr char part_end = '\0';

std::vector<std::string> sacctmgr_show(std::vector<std::string> words, std::string_view columns) {
  words.insert(words.begin(), {"sacctmgr", "--noheader", "--parsable2", "show"});
  words.push_back(fmt::format("format={}", columns));
  return words;
}

}  // namespace

SiteReader::SiteReader(Context& context, std::string name)
    : context_(context),
      name_(std::move(name)),
      shared_config_(context, PollFileNames(name_).prefix("site") + "config", config_lifetime),
      shared_cluster_(context, PollFileNames(name_).prefix("site") + "cluster",
                      cluster_lifetime(context.options())) {}

std::vector<std::string> SiteReader::addressed(std::vector<std::string> argv) const {
  if (!name_.empty()) argv.insert(argv.begin() + 1, "--clusters=" + name_);
  return argv;
}

bool SiteReader::want_facts() {
  const Instant now = context_.now();
  if (!facts_awaited_until_) facts_awaited_until_ = now + config_timeout;
  wants_config_ |= now >= next_config_at_;
  load_config();
  return !wants_config_ || now >= *facts_awaited_until_;
}

void SiteReader::load_config() {
  if (!wants_config_ || config_call_) return;
  if (const auto text = shared_config_.check()) {
    facts_ = parse_config(*text).value_or(facts_);
    wants_config_ = false;
    next_config_at_ = context_.now() + config_lifetime;
  } else if (shared_config_.must_fetch()) {
    config_call_ = context_.start(addressed({"scontrol", "show", "config"}));
  }
}

void SiteReader::finish_config(const CommandResult& result) {
  const auto facts = listing_failure(result) ? std::nullopt : parse_config(result.out);
  facts_ = facts.value_or(facts_);
  shared_config_.finish(facts ? std::optional<std::string_view>(result.out) : std::nullopt);
  wants_config_ = false;
  next_config_at_ = context_.now() + (facts ? config_lifetime : config_retry);
}

const Cluster* SiteReader::want_cluster() {
  if (!wants_cluster_ && context_.now() >= next_cluster_at_) {
    wants_cluster_ = true;
    want_facts();
    load_cluster();
  }
  return cluster_ && (!wants_cluster_ || cluster_failures_ > 0) ? &*cluster_ : nullptr;
}

void SiteReader::advance() {
  if (const auto result = context_.finish(config_call_)) finish_config(*result);
  load_config();
  if (const auto result = context_.finish(cluster_call_)) continue_cluster(*result);
  load_cluster();
  shared_config_.keep_alive();
  shared_cluster_.keep_alive();
}

void SiteReader::load_cluster() {
  // The configuration says which parts to read, and how to take them.
  if (!wants_cluster_ || wants_config_ || cluster_call_ || context_.now() < next_cluster_at_) return;
  texts_ = {};
  if (const auto text = shared_cluster_.check()) {
    const auto pieces = split(*text, part_end);
    for (std::size_t i = 0; i < std::min(parts.size(), pieces.size()); ++i) texts_.*parts.at(i) = pieces[i];
    adopt_cluster();
  } else if (shared_cluster_.must_fetch()) {
    parts_read_ = 0;
    ask_next();
  }
}

std::vector<std::string> SiteReader::command_for(Part part) const {
  if (part == &ClusterTexts::partitions)
    return addressed({"scontrol", "--all", "--oneliner", "show", "partition"});
  if (part == &ClusterTexts::nodes)
    return addressed({"sinfo", "--all", "--noheader", "--exact", fmt::format("--format={}", sinfo_columns)});
  if (part == &ClusterTexts::identity) return {"id"};
  if (part == &ClusterTexts::samples && !texts_.nodes.empty())
    return addressed(
        {"scontrol", "--all", "--oneliner", "show", "node", join(sample_nodes(texts_.nodes), ",")});

  const std::string user = parse_user_name(texts_.identity);
  if (!facts_.has_accounting || user.empty()) return {};
  if (part == &ClusterTexts::associations)
    return sacctmgr_show({"user", "name=" + user, "withassoc"}, association_columns);
  if (part == &ClusterTexts::qos && facts_.enforces_limits) return sacctmgr_show({"qos"}, qos_columns);
  // The associations that have no user are the accounts' own.
  if (part == &ClusterTexts::accounts && facts_.lists_cover_subaccounts && names_accounts(texts_.partitions))
    return sacctmgr_show({"association", "user="}, account_columns);
  return {};
}

void SiteReader::ask_next() {
  for (; parts_read_ < parts.size(); ++parts_read_) {
    const auto argv = command_for(parts.at(parts_read_));
    if (argv.empty()) continue;
    cluster_call_ = context_.start(argv);
    return;
  }
  std::string text;
  for (const Part part : parts) text += texts_.*part + part_end;
  shared_cluster_.finish(text);
  adopt_cluster();
}

void SiteReader::continue_cluster(const CommandResult& result) {
  const Part part = parts.at(parts_read_++);
  const auto failure = listing_failure(result);
  // The other parts only rule out some partitions, so we go on without them.
  const bool is_needed = part == &ClusterTexts::partitions || part == &ClusterTexts::nodes;
  if (!failure || !is_needed || is_refused_for_good(result)) {
    if (!failure) texts_.*part = result.out;
    return ask_next();
  }
  if (++cluster_failures_ == 1) {
    context_.notice(
        fmt::format("cannot read the cluster's partitions and nodes, and will try again: {}", *failure));
  }
  next_cluster_at_ = context_.now() + context_.backoff(cluster_failures_);
  shared_cluster_.finish(std::nullopt);
}

void SiteReader::adopt_cluster() {
  const std::uint64_t reading = cluster_ ? cluster_->reading + 1 : 0;
  cluster_ = parse_cluster(std::exchange(texts_, {}), facts_);
  cluster_->reading = reading;
  wants_cluster_ = false;
  cluster_failures_ = 0;
  next_cluster_at_ = context_.now() + cluster_lifetime(context_.options());
}

}  // namespace stint::slurm
