#include "stint/runner/named_runs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"
#include "stint/runner/onlooker.hpp"
#include "stint/store/archive.hpp"

namespace stint::runner {
namespace {

constexpr std::size_t longest_name = 64;
constexpr Duration look_interval{0.5};
constexpr Duration borrowing_interval{5};
/// Reading other runs takes at most this part of the controller's time.
constexpr double share_of_time = 0.05;

std::string controller_of(const protocol::Layout& layout) {
  const auto holder = live_controller(layout);
  return holder ? holder->text() : "";
}

bool is_unfinished(std::optional<TaskState> state) {
  return state == TaskState::waiting || state == TaskState::queued || state == TaskState::running;
}

bool learns(const workflow::Workflow& workflow, const workflow::Step& step) {
  const auto calls_learn = [&](const expr::Node& node) {
    return contains(workflow.sources.text(node.span), "learn");
  };
  return std::ranges::any_of(step.amounts,
                             [&](const auto& amount) { return amount && calls_learn(*amount); }) ||
         std::ranges::any_of(step.lets, calls_learn, &workflow::Let::expression);
}

Digest identity_of(const std::string& run, const controller::Observed& observed) {
  const sizing::Observation& one = observed.observation;
  return digest_of(fmt::format("{} {} {} {} {} {}", run, observed.step, static_cast<int>(observed.resource),
                               one.amount, one.seconds, one.script));
}

}  // namespace

bool is_run_name(std::string_view text) {
  const auto is_plain = [](char c) { return is_digit(c) || is_identifier(std::string_view(&c, 1)); };
  return !text.empty() && text.size() <= longest_name && is_plain(text.front()) &&
         std::ranges::all_of(text, [&](char c) { return is_plain(c) || c == '-' || c == '.'; });
}

std::vector<std::string> run_names(const protocol::Layout& layout) {
  const std::string owners = layout.owners();
  const std::string_view prefix = name_of(owners);
  const std::string folder(parent_of(owners));
  protocol::revalidate_folder(folder);
  std::vector<std::string> names;
  for (const std::string& entry : list_folder(folder)) {
    if (!entry.starts_with(prefix)) continue;
    std::string name = entry.substr(prefix.size());
    if (is_run_name(name) && try_stamp_of(layout.named(name).database())) names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

NamedRuns::NamedRuns(protocol::Layout own, std::string folder,
                     const std::vector<workflow::Override>& parameters, graph::Disk::Access access)
    : own_(std::move(own)),
      folder_(std::move(folder)),
      is_writable_(access == graph::Disk::Access::writable) {
  Hasher hasher;
  for (const workflow::Override& given : parameters) hasher.add(given.text);
  parameters_ = to_hex(hasher.digest());
  exist_ = !own_.name().empty();
  if (exist_ && is_writable_) make_folder(own_.owners());
}

/// It is as open as this run's state, so that those who share a workflow share this too.
void NamedRuns::make_folder(const std::string& path) const {
  struct stat state {};
  if (::stat(own_.root().c_str(), &state) != 0) throw StampError(own_.root(), errno);
  if (::mkdir(path.c_str(), state.st_mode & ACCESSPERMS) != 0 && errno != EEXIST)
    throw_system_error("create", path);
}

bool NamedRuns::exist() {
  if (exist_ || steady_now() < next_check_) return exist_;
  next_check_ = steady_now() + look_interval / 10;
  return exist_ = fresh_stamp_of(own_.owners()).has_value();
}

std::string NamedRuns::entry_of(const std::string& key) const {
  const std::string name = to_hex(digest_of(key));
  return fmt::format("{}/{}/{}", own_.owners(), name.substr(0, 2), name);
}

NamedRuns::Term NamedRuns::latest_term(const std::string& key) const {
  const std::string entry = entry_of(key);
  protocol::revalidate_folder(std::string(parent_of(entry)));
  Term term;
  while (const auto text = protocol::read_link(fmt::format("{}.{}", entry, term.number + 1))) {
    const std::size_t end = std::min(text->find('@'), text->size() - 1);
    term = {term.number + 1, text->substr(0, end), text->substr(end + 1)};
  }
  return term;
}

bool NamedRuns::begin_term(const std::string& key, int number) {
  if (!is_writable_) return true;
  const std::string link = fmt::format("{}.{}", entry_of(key), number);
  const std::string text = own_.name() + '@' + identity_;
  auto winner = protocol::race_for_link(link, text);
  if (!winner) {
    make_folder(own_.owners());
    make_folder(std::string(parent_of(link)));
    winner = protocol::race_for_link(link, text);
  }
  return winner == text;
}

NamedRuns::View& NamedRuns::view_of(const std::string& name) {
  View& view = views_[name];
  const protocol::Layout layout = own_.named(name);
  const Instant began = steady_now();
  // Asked first, so that what a controller publishes as it leaves is still read.
  const std::string controller = controller_of(layout);
  const bool has_same_controller = view.store && controller == view.controller;
  if (has_same_controller && began < view.good_until) return view;
  const auto stamp = fresh_stamp_of(layout.snapshot());
  // With no controller, its jobs may still report.
  if (has_same_controller && stamp == view.stamp && (!controller.empty() || view.in_flight.empty())) {
    view.good_until = began + look_interval;
    return view;
  }
  view = {store::Store::open_snapshot(layout), stamp, controller};
  if (!view.store) view.store = store::Store::in_memory([] {});
  if (controller.empty()) catch_up(*view.store, layout, folder_);
  view.is_starting = !controller.empty() && view.store->run().has_ended;
  for (const controller::OpenSubmission& open : view.store->open_submissions()) {
    for (const controller::Attempt& attempt : open.attempts) {
      if (controller.empty() && store::Archive(*view.store).state_of(attempt.task) == TaskState::waiting)
        continue;
      for (const std::string& key : attempt.outputs) view.in_flight[key] = attempt.fingerprint;
    }
  }
  view.good_until = steady_now() + std::max(look_interval, (steady_now() - began) / share_of_time);
  return view;
}

bool NamedRuns::is_unnamed_runs(const std::string& key) {
  if (own_.name().empty()) return false;
  const auto known = views_.find("");
  // Most projects have no such run, and every output is asked about.
  View& view = known != views_.end() && steady_now() < known->second.good_until ? known->second : view_of("");
  return view.in_flight.contains(key) || view.store->made(key);
}

std::optional<graph::Siblings::Owner> NamedRuns::owner_of(const std::string& key, const std::string& task) {
  const Term term = latest_term(key);
  if (term.number < 0 ? !is_unnamed_runs(key) : term.run == own_.name()) return std::nullopt;
  if (!term.run.empty() && !is_run_name(term.run))
    throw Error(fmt::format("`{}` is damaged", display_path(entry_of(key))),
                "remove it while no run is going");
  View& view = view_of(term.run);
  Owner owner{.name = term.run, .past = view.store.get(), .next_term = term.number + 1};
  if (const auto found = view.in_flight.find(key); found != view.in_flight.end())
    owner.in_flight = found->second;
  const auto state = store::Archive(*view.store).state_of(task);
  const bool is_unpublished = term.controller == view.controller && !view.store->made(key) &&
                              state != TaskState::failed && state != TaskState::cancelled;
  owner.is_at_work = owner.in_flight || (!view.controller.empty() &&
                                         (view.is_starting || is_unfinished(state) || is_unpublished));
  return owner;
}

bool NamedRuns::claim(const std::string& key) {
  const Term term = latest_term(key);
  return term.number >= 0 ? term.run == own_.name() : !is_unnamed_runs(key) && begin_term(key, 0);
}

bool NamedRuns::take_over(const std::string& key, const Owner& owner) {
  const protocol::Layout layout = own_.named(owner.name);
  View& view = views_.at(owner.name);
  if (controller_of(layout) == view.controller && fresh_stamp_of(layout.snapshot()) == view.stamp)
    return begin_term(key, owner.next_term);
  view.good_until = Instant::min();
  return false;
}

bool NamedRuns::is_time_to_look(std::size_t tasks) {
  constexpr Duration for_each_task{0.0005};
  if (steady_now() < next_look_) return false;
  next_look_ = steady_now() + std::max(look_interval, for_each_task * static_cast<double>(tasks));
  return true;
}

void NamedRuns::share(const std::string& key) {
  if (!is_writable_ || has_shared(key)) return;
  const std::string users = entry_of(key) + ".users";
  const std::string link = fmt::format("{}/@{}", users, own_.name());
  try_remove_tree(link);
  // Another run removes the folder whenever it finds it empty.
  while (!protocol::race_for_link(link, parameters_)) {
    for (const std::string& folder : {own_.owners(), std::string(parent_of(users)), users})
      make_folder(folder);
  }
}

bool NamedRuns::has_shared(const std::string& key) {
  return protocol::read_link(fmt::format("{}.users/@{}", entry_of(key), own_.name())) == parameters_;
}

bool NamedRuns::release(const std::string& key) {
  if (!is_writable_) return false;
  const std::string users = entry_of(key) + ".users";
  try_remove_tree(fmt::format("{}/@{}", users, own_.name()));
  if (::rmdir(users.c_str()) == 0) return true;
  return std::ranges::none_of(list_folder(users), [&](const std::string& user) {
    return user.starts_with('@') && try_stamp_of(own_.named(user.substr(1)).database());
  });
}

std::vector<controller::Observed> NamedRuns::take_observations(const workflow::Workflow& workflow) {
  std::vector<controller::Observed> news;
  const Instant began = steady_now();
  if (began < next_borrowing_) return news;
  next_borrowing_ = began + borrowing_interval;
  if (!exist()) return news;
  std::vector<std::string> steps;
  for (const workflow::Step& step : workflow.steps) {
    if (learns(workflow, step)) steps.push_back(step.name);
  }
  std::vector<std::string> names = run_names(own_);
  names.emplace_back();
  std::erase(names, own_.name());
  for (const std::string& name : steps.empty() ? std::vector<std::string>() : names) {
    const protocol::Layout layout = own_.named(name);
    try {
      const auto stamp = fresh_stamp_of(layout.snapshot());
      const auto snapshot =
          std::exchange(borrowed_from_[name], stamp) == stamp ? nullptr : store::Store::open_snapshot(layout);
      for (const std::string& step : snapshot ? steps : std::vector<std::string>()) {
        for (const auto resource :
             {sizing::Resource::memory, sizing::Resource::time, sizing::Resource::gpu_memory}) {
          for (sizing::Observation& observation : snapshot->observations(step, resource)) {
            controller::Observed observed{step, resource, std::move(observation)};
            if (borrowed_.insert(identity_of(name, observed)).second) news.push_back(std::move(observed));
          }
        }
      }
    } catch (const Error&) {
      // A state that is closed or damaged teaches nothing.
    }
  }
  next_borrowing_ = steady_now() + std::max(borrowing_interval, (steady_now() - began) / share_of_time);
  return news;
}

}  // namespace stint::runner
