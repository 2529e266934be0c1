#include "evidence.hpp"

#include <algorithm>
#include <numeric>

#include "stint/controller/controller.hpp"
#include "stint/expr/evaluate.hpp"
#include "stint/sizing/ladder.hpp"

namespace stint::controller {
namespace {

using sizing::Resource;

constexpr std::size_t times_remembered = 64;

void add_features(const workflow::Sources& sources, const expr::Node& node, Hasher& hasher) {
  const bool is_learn = node.function != nullptr && node.function->host == expr::HostFunction::learn;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    if (is_learn && i > 0) hasher.add(sources.text(node.children[i].span));
    add_features(sources, node.children[i], hasher);
  }
}

/// Evidence goes stale with a change to the script, and also with one to what the features mean.
Digest script_of(const workflow::Workflow& workflow, const workflow::Step& step) {
  Hasher hasher;
  if (step.run) hasher.add(workflow.sources.text(step.run->span));
  for (const auto& amount : step.amounts) {
    if (amount) add_features(workflow.sources, *amount, hasher);
  }
  for (const workflow::Let& let : step.lets) add_features(workflow.sources, let.expression, hasher);
  return hasher.digest();
}

}  // namespace

Evidence::Evidence(const workflow::Workflow& workflow, const workflow::Step& step, Journal* journal)
    : script_(script_of(workflow, step)),
      models_{sizing::Model(Resource::memory, script_), sizing::Model(Resource::time, script_),
              sizing::Model(Resource::gpu_memory, script_)} {
  if (journal == nullptr) return;
  for (const Resource resource : {Resource::memory, Resource::time, Resource::gpu_memory}) {
    for (const sizing::Observation& observation : journal->observations(step.name, resource))
      observe(resource, observation);
  }
}

void Evidence::observe(Resource resource, const sizing::Observation& observation) {
  const auto index = static_cast<std::size_t>(resource);
  models_.at(index).observe(observation);
  if (learns_.at(index)) ++revision_;
  if (resource != Resource::time || observation.script != script_) return;
  recent_seconds_.push_back(observation.amount);
  if (recent_seconds_.size() > times_remembered) recent_seconds_.pop_front();
}

const sizing::Estimate& Evidence::ask(Resource resource, double guess, std::span<const double> features) {
  const auto index = static_cast<std::size_t>(resource);
  learns_.at(index) = true;
  sizing::Estimate estimate = models_.at(index).estimate(guess, features);
  if (estimate.evidence > 0) {
    estimate.amount =
        resource == Resource::time
            ? Duration(sizing::round_to_ladder(minutes_at_least(Duration(estimate.amount)))).count()
            : sizing::round_to_ladder(Mebibytes::at_least(estimate.amount)).bytes();
  }
  questions_.at(index) = {true, guess, {features.begin(), features.end()}, estimate};
  return questions_.at(index).estimate;
}

expr::Value Evidence::learn(const expr::Value& guess, std::span<const double> features) {
  if (!guess.is(expr::Value::Kind::size))
    return expr::Value::duration(ask(Resource::time, guess.amount(), features).amount);
  learns_gpu_type_ |= is_for_gpu_;
  return expr::Value::size(
      ask(is_for_gpu_ ? Resource::gpu_memory : Resource::memory, guess.amount(), features).amount);
}

std::optional<Mebibytes> Evidence::learn_gpu_memory() {
  const sizing::Estimate estimate = ask(Resource::gpu_memory, 0, {});
  if (estimate.evidence > 0) return Mebibytes::at_least(estimate.amount);
  questions_.at(static_cast<std::size_t>(Resource::gpu_memory)) = {};
  return std::nullopt;
}

std::string Evidence::explain() const {
  std::string lines;
  for (std::size_t i = 0; i < questions_.size(); ++i) {
    if (questions_[i].was_asked)
      lines += (static_cast<Resource>(i) == Resource::gpu_memory ? "learn, for each GPU: " : "learn: ") +
               models_[i].explain(questions_[i].guess, questions_[i].features) + "\n";
  }
  return lines;
}

bool Evidence::wants_probes() const {
  // Where GPUs cannot be measured, a step's probes are over once it has been timed.
  const bool lacks_gpu_evidence = models_[2].wants_probes() && models_[1].wants_probes();
  return (learns_[0] && models_[0].wants_probes()) || (learns_[1] && models_[1].wants_probes()) ||
         (learns_gpu_type_ && lacks_gpu_evidence);
}

std::optional<Duration> Evidence::typical_time() const {
  if (recent_seconds_.empty()) return std::nullopt;
  return Duration(std::accumulate(recent_seconds_.begin(), recent_seconds_.end(), 0.0) /
                  static_cast<double>(recent_seconds_.size()));
}

std::optional<Duration> Evidence::longest_time() const {
  if (recent_seconds_.empty()) return std::nullopt;
  return Duration(*std::max_element(recent_seconds_.begin(), recent_seconds_.end()));
}

class Estimator::Parts {
 public:
  graph::Graph& graph;
  Journal* journal;
  std::map<graph::StepIndex, Evidence> evidence;
};

Estimator::Estimator(graph::Graph& graph, Journal* journal) : parts_(new Parts{graph, journal}) {}
Estimator::~Estimator() = default;

std::optional<Request> Estimator::request(graph::TaskIndex task) {
  const workflow::Workflow& workflow = parts_->graph.workflow();
  const graph::StepIndex step = parts_->graph.step(task);
  Evidence& evidence =
      parts_->evidence.try_emplace(step, workflow, workflow.steps[step], parts_->journal).first->second;
  const auto ask = parts_->graph.peek(task, evidence);
  return ask ? std::optional(ask->request) : std::nullopt;
}

}  // namespace stint::controller
