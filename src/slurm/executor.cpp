#include "stint/slurm/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "arguments.hpp"
#include "canceller.hpp"
#include "context.hpp"
#include "job_rows.hpp"
#include "poller.hpp"
#include "replies.hpp"
#include "site_reader.hpp"
#include "submitter.hpp"

namespace stint::slurm {
namespace {

class SlurmExecutor final : public protocol::Executor {
 public:
  SlurmExecutor(Options options, Commands& commands, SharedPollFolder& poll_folder)
      : context_(std::move(options), commands, poll_folder) {}

  bool ready(Instant now) override {
    context_.set_time(now);
    const bool has_facts = site_.want_facts();
    context_.budget().set_scheduler_allowance(site_.facts().allowance);
    return has_facts && submitter_.ready() && context_.has_room();
  }

  int largest_submission() const override {
    return std::min(site_.facts().largest_array, submitter_.largest_array());
  }

  std::string cluster_for(const Request& request) const override {
    return requested_cluster(addressed(request));
  }
  Request as_understood(Request request) const override { return slurm::as_understood(std::move(request)); }

  void submit(const protocol::Submission& submission, Instant now) override {
    context_.set_time(now);

    if (submission.jobs == 1) canceller_.set_lone(submission.token);
    protocol::Submission sent = submission;
    sent.request = addressed(submission.request);
    submitter_.submit(sent, site_.facts(), site_of(requested_cluster(sent.request)).last_cluster());
  }

  void cancel(std::vector<protocol::Cancellation> jobs, Instant now) override {
    context_.set_time(now);
    for (const protocol::Cancellation& job : jobs) poller_of(job.cluster);
    canceller_.cancel(std::move(jobs));
    canceller_.advance();
  }

  void watch(std::vector<protocol::Watch> submissions, bool urgent, Instant now) override {
    context_.set_time(now);
    std::map<std::string, std::vector<protocol::Watch>> by_cluster;
    for (protocol::Watch& watch : submissions) {
      poller_of(watch.cluster);
      if (watch.jobs == 1) canceller_.set_lone(watch.token);
      by_cluster[watch.cluster].push_back(std::move(watch));
    }
    for (auto& [name, poller] : pollers_) poller.watch(std::move(by_cluster[name]), urgent);
  }

  std::vector<protocol::ExecutorEvent> advance(Instant now) override {
    context_.set_time(now);
    context_.collect();
    for (auto& entry : sites_) entry.second.advance();
    if (auto reply = submitter_.advance()) pass_on(std::move(*reply));
    for (auto& [name, poller] : pollers_) {
      poller.set_searching(canceller_.is_searching(name));
      if (auto view = poller.advance()) {
        canceller_.search(*view);
        context_.emit(std::move(*view));
      }
    }
    canceller_.advance();
    return context_.take_events();
  }

  bool busy() const override { return context_.busy(); }

  const Cluster* cluster(Instant now, const std::string& name) override {
    context_.set_time(now);
    return site_of(name.empty() ? cluster_for({}) : name).want_cluster();
  }

  bool blames_memory(std::string_view log_tail) const override { return log_blames_memory(log_tail); }
  protocol::CallCounts take_call_counts() override { return context_.take_call_counts(); }

 private:
  Request addressed(Request request) const {
    // It comes first, so that the request's own option outranks it.
    if (const std::string& clusters = context_.options().clusters; !clusters.empty())
      request.sbatch_args.insert(request.sbatch_args.begin(), "--clusters=" + clusters);
    return request;
  }

  SiteReader& site_of(const std::string& name) {
    return sites_.try_emplace(name, context_, name).first->second;
  }

  Poller& poller_of(const std::string& name) {
    return pollers_.try_emplace(name, context_, site_of(name), name).first->second;
  }

  void pass_on(protocol::Reply reply) {
    using Kind = protocol::Reply::Kind;

    if (reply.kind == Kind::accepted)
      poller_of(reply.cluster).submitted(reply.token, submitter_.started_at());
    if (reply.kind == Kind::ambiguous) {
      reply.words =
          fmt::format("sbatch gave no clear answer ({}); finding out whether the job exists", reply.words);
    } else if (reply.kind == Kind::rejected) {
      reply.words = "Slurm refused it: " + reply.words;
    } else if (reply.kind != Kind::accepted) {
      reply.words = fmt::format("Slurm did not take the job ({}); trying again soon", reply.words);
    }
    context_.emit(std::move(reply));
  }

  Context context_;
  std::map<std::string, SiteReader> sites_;      ///< By cluster.
  SiteReader& site_ = site_of(cluster_for({}));  ///< Where most jobs go.
  Submitter submitter_{context_};
  Canceller canceller_{context_};
  std::map<std::string, Poller> pollers_;  ///< By cluster.
};

}  // namespace

std::unique_ptr<protocol::Executor> make_executor(Options options, Commands& commands,
                                                  SharedPollFolder& poll_folder) {
  return std::make_unique<SlurmExecutor>(std::move(options), commands, poll_folder);
}

}  // namespace stint::slurm
