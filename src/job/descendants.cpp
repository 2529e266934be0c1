#include "descendants.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "pseudo_file.hpp"
#include "stint/base/host.hpp"

namespace stint::job {
namespace {

constexpr Duration longest_glancing{1};
/// Beyond this, listing all processes costs less than trying each id.
constexpr int most_new_ids = 1024;

/// On its way to exec, a child looks as large as its parent, though it has taken nothing yet.
bool is_new_copy(const ProcessStatus& process) {
  constexpr double longest_way_to_exec = 0.5;
  timespec now{};
  if (!process.is_copy || ::clock_gettime(CLOCK_BOOTTIME, &now) != 0) return false;
  const double started = static_cast<double>(process.started) / static_cast<double>(::sysconf(_SC_CLK_TCK));
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9 - started <
         longest_way_to_exec;
}

/// The kernel gives out ids in rising order, until it starts again from the lowest.
int newest_id() {
  const std::string load = read_pseudo_file("/proc/loadavg");
  return std::atoi(load.c_str() + load.rfind(' ') + 1);
}

ProcessStatus own_status() { return status_of(::getpid()).value_or(ProcessStatus{.pid = ::getpid()}); }

}  // namespace

void Descendants::begin(int script, int outsider) {
  // A node has thousands of processes, so the last script's list is worth keeping, until ids may be in use
  // again.
  if (steady_now() - listed_at_ > Duration(1)) elders_.clear();
  elders_.insert(outsider);
  groups_.replace(std::exchange(script_, script), script);
  known_ = {script};
  newest_ = script;
  must_list_at_ = steady_now() + longest_glancing;
}

std::vector<ProcessStatus> Descendants::glance() {
  const int newest = newest_id();
  if (steady_now() >= must_list_at_ || newest < newest_ || newest > newest_ + most_new_ids) return list();
  while (newest_ < newest) {
    // Most have ended or are a neighbour's, and to ask for the group costs far less than to read /proc.
    const int group = ::getpgid(++newest_);
    const bool is_gone = group < 0 && errno == ESRCH;
    if (!is_gone && (group == script_ || !groups_.contains(group))) known_.push_back(newest_);
  }
  std::multimap<int, ProcessStatus> by_parent;
  for (const int pid : std::set<int>(known_.begin(), known_.end())) {
    if (const auto process = status_of(pid)) by_parent.emplace(process->parent, *process);
  }
  return arrange(own_status(), std::move(by_parent));
}

std::vector<ProcessStatus> Descendants::list() {
  listed_at_ = steady_now();
  must_list_at_ = listed_at_ + longest_glancing;
  newest_ = newest_id();
  const ProcessStatus self = own_status();
  std::multimap<int, ProcessStatus> by_parent;
  std::set<int> elders;
  for (const int pid : process_ids()) {
    const auto process = elders_.contains(pid) ? std::nullopt : status_of(pid);
    if (process && process->started >= self.started) {
      by_parent.emplace(process->parent, *process);
    } else {
      elders.insert(pid);
    }
  }
  // What descends from another slot can never become ours.
  std::erase_if(by_parent, [&](const auto& entry) {
    return entry.second.pid != self.pid && elders.contains(entry.first) &&
           elders.insert(entry.second.pid).second;
  });
  elders_ = std::move(elders);
  return arrange(self, std::move(by_parent));
}

std::vector<ProcessStatus> Descendants::arrange(const ProcessStatus& self,
                                                std::multimap<int, ProcessStatus> by_parent) {
  known_.clear();
  std::vector<ProcessStatus> tree{self};
  std::vector<std::int64_t> inherited{0};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    while (auto child = by_parent.extract(tree[next].pid)) {
      inherited.push_back(is_new_copy(child.mapped()) ? tree[next].resident_bytes : 0);
      known_.push_back(child.mapped().pid);
      tree.push_back(std::move(child.mapped()));
    }
    tree[next].resident_bytes = std::max<std::int64_t>(0, tree[next].resident_bytes - inherited[next]);
  }
  return tree;
}

}  // namespace stint::job
