#pragma once

#include <deque>

#include "sizer.hpp"

namespace stint::controller {

/// How many tasks of this run time to put in a job, for `pack = "auto"`.
std::size_t automatic_pack(Duration typical, std::size_t tasks);

/// Jobs that can be one array, and what each of them asks for.
struct Packs {
  std::vector<std::vector<Sized>> jobs;
  Request request;
};

/// So that a pack holds tasks of like size.
void put_largest_first(std::deque<Sized>& tasks);
/// Takes up to `most_jobs` jobs of up to `pack` tasks from the front of `tasks`. Their requests may differ
/// in `mem` and `time` alone. A job asks for its largest memory and its summed time.
Packs take_packs(std::deque<Sized>& tasks, std::size_t pack, std::size_t most_jobs);

/// Whether a task may run in a job that was given `job`, and would use a fair part of it.
bool fits_lingerer(const Request& task, const Request& job, std::optional<Duration> time_left);

}  // namespace stint::controller
