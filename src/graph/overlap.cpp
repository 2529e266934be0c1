#include "overlap.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "stint/base/host.hpp"

namespace stint::graph {
namespace {

/// Enough to hide most of the wait, and few enough not to load the server more than a parallel `make` does.
constexpr std::size_t most_at_once = 16;
constexpr std::size_t calls_timed = 4;

void on_threads(std::size_t first, std::size_t count, const std::function<void(std::size_t)>& look) {
  std::atomic<std::size_t> next = first;
  std::mutex mutex;
  std::size_t first_failed = count;
  std::exception_ptr failure;
  const auto work = [&] {
    for (std::size_t number = next++; number < count; number = next++) {
      try {
        look(number);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        if (number < first_failed) failure = std::current_exception();
        first_failed = std::min(first_failed, number);
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      while (threads.size() + 1 < std::min(most_at_once, count - first)) threads.emplace_back(work);
    } catch (const std::system_error&) {
      // A login node may limit threads. Fewer only take longer.
    }
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void overlap(std::size_t count, const std::function<void(std::size_t)>& look) {
  for (std::size_t number = 0; number < count;) {
    const Instant began = steady_now();
    for (const std::size_t end = std::min(count, number + calls_timed); number < end; ++number) look(number);
    if (number < count && steady_now() - began > calls_timed * slow_call)
      return on_threads(number, count, look);
  }
}

}  // namespace stint::graph
