#include "descendants.hpp"

#include <unistd.h>

#include <map>

#include "stint/base/host.hpp"

namespace stint::job {

void Descendants::begin(int outsider) {
  // A node has thousands of processes, so the last script's list is worth keeping, until ids may be in use
  // again.
  if (steady_now() - listed_at_ > Duration(1)) elders_.clear();
  elders_.insert(outsider);
}

std::vector<ProcessStatus> Descendants::list() {
  listed_at_ = steady_now();
  const ProcessStatus self = status_of(::getpid()).value_or(ProcessStatus{.pid = ::getpid()});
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

  std::vector<ProcessStatus> tree{self};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    while (auto child = by_parent.extract(tree[next].pid)) tree.push_back(std::move(child.mapped()));
  }
  return tree;
}

}  // namespace stint::job
