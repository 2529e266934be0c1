#include "site.hpp"

#include <fmt/core.h>

#include "replies.hpp"
#include "stint/base/text.hpp"

namespace stint::slurm {
namespace {

constexpr Duration config_lifetime = std::chrono::hours(24);
constexpr Duration config_retry = std::chrono::minutes(10);
/// How long the first submission waits for the configuration.
constexpr Duration config_patience{3};
constexpr Duration cluster_lifetime = std::chrono::minutes(10);

constexpr const char* config_file = "config";
constexpr const char* cluster_file = "cluster";
constexpr char text_separator = '\0';

}  // namespace

std::optional<std::string> Site::read_if_younger(const std::string& name, Duration limit) {
  if (context_.board().age(name).value_or(limit) >= limit) return std::nullopt;
  return context_.board().read(name);
}

bool Site::want_facts() {
  const Instant now = context_.now();
  if (!facts_awaited_until_) facts_awaited_until_ = now + config_patience;
  if (!config_call_ && now >= next_config_at_) {
    next_config_at_ = now + config_lifetime;
    if (const auto cached = parse_config(read_if_younger(config_file, config_lifetime).value_or(""))) {
      facts_ = *cached;
    } else {
      config_call_ = context_.start({"scontrol", "show", "config"});
    }
  }
  return !config_call_ || now >= *facts_awaited_until_;
}

void Site::finish_config(const CommandResult& result) {
  const auto facts = listing_failure(result) ? std::nullopt : parse_config(result.out);
  if (facts) {
    facts_ = *facts;
    context_.board().publish(config_file, result.out);
  } else {
    next_config_at_ = context_.now() + config_retry;
  }
}

const Cluster* Site::want_cluster() {
  if (stage_ == Stage::idle && context_.now() >= next_cluster_at_) {
    stage_ = Stage::begin;
    want_facts();
  }
  return cluster_ ? &*cluster_ : nullptr;
}

void Site::advance() {
  if (const auto result = context_.finish(config_call_)) finish_config(*result);
  if (stage_ == Stage::begin && context_.now() >= next_cluster_at_ && want_facts()) begin_cluster();
  if (const auto result = context_.finish(cluster_call_)) continue_cluster(*result);
}

void Site::ask(Stage stage, const std::vector<std::string>& argv) {
  stage_ = stage;
  cluster_call_ = context_.start(argv);
}

void Site::begin_cluster() {
  const std::string cached = read_if_younger(cluster_file, cluster_lifetime).value_or("");
  if (const auto parts = split(cached, text_separator); parts.size() == 4) {
    texts_ = {std::string(parts[0]), std::string(parts[1]), std::string(parts[2]), std::string(parts[3])};
    adopt_cluster();
  } else {
    ask(Stage::partitions, {"scontrol", "--all", "--oneliner", "show", "partition"});
  }
}

void Site::continue_cluster(const CommandResult& result) {
  const auto failure = listing_failure(result);
  if (failure && (stage_ == Stage::partitions || stage_ == Stage::nodes)) {
    if (++cluster_failures_ == 1) {
      context_.notice(
          fmt::format("cannot read the cluster's partitions and nodes, and will try again: {}", *failure));
    }
    next_cluster_at_ = context_.now() + context_.backoff(cluster_failures_);
    stage_ = Stage::begin;
    return;
  }
  // Who the user is only narrows the choice of partitions, so it is no reason to wait.
  const std::string output = failure ? "" : result.out;
  if (stage_ == Stage::partitions) {
    texts_ = {.partitions = output};
    return ask(Stage::nodes,
               {"sinfo", "--all", "--noheader", "--exact", fmt::format("--format={}", sinfo_columns)});
  }
  if (stage_ == Stage::nodes) {
    texts_.nodes = output;
    return ask(Stage::identity, {"id"});
  }
  if (stage_ == Stage::identity) {
    texts_.identity = output;
    if (const std::string user = parse_user_name(output); facts_.has_accounting && !user.empty()) {
      return ask(Stage::associations,
                 {"sacctmgr", "--noheader", "--parsable2", "show", "user", "name=" + user, "withassoc",
                  fmt::format("format={}", association_columns)});
    }
  } else {
    texts_.associations = output;
  }
  context_.board().publish(
      cluster_file,
      join({texts_.partitions, texts_.nodes, texts_.identity, texts_.associations}, {&text_separator, 1}));
  adopt_cluster();
}

void Site::adopt_cluster() {
  cluster_ = parse_cluster(std::exchange(texts_, {}), facts_);
  stage_ = Stage::idle;
  cluster_failures_ = 0;
  next_cluster_at_ = context_.now() + cluster_lifetime;
}

}  // namespace stint::slurm
