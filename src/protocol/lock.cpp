#include "stint/protocol/lock.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "stint/base/error.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/text.hpp"
#include "stint/protocol/shared_files.hpp"

// Each holder makes the link `lock/N+1`, where N is the highest number there. The highest is never
// removed, so two that take over from one dead holder race for the same name.
namespace stint::protocol {
namespace {

constexpr Duration longest_beat{2};
constexpr Duration shortest_beat{0.02};
constexpr Duration watch_interval{0.2};
constexpr int most_races = 20;

/// Tells a folder from its copies.
std::string mark_of(const std::string& folder) {
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) throw_system_error("look at", folder);
  return fmt::format(":{}", status.st_ino);
}

/// One holder's time with the lock. Number 0 is the time before the first.
struct Term {
  std::string folder;
  std::uint64_t number = 0;

  static Term latest(const std::string& folder) {
    Term term{folder};
    for (const std::string& name : list_folder(folder)) {
      std::uint64_t found = 0;
      const char* end = name.data() + name.size();
      if (std::from_chars(name.data(), end, found).ptr == end) term.number = std::max(term.number, found);
    }
    return term;
  }

  std::string link() const { return fmt::format("{}/{}", folder, number); }
  std::string heartbeat() const { return link() + ".beat"; }

  /// The link's text is a nonce, which ends in the folder's mark, and the process.
  std::optional<ProcessIdentity> holder() const {
    const std::string text = read_link(link()).value_or("");
    auto process = ProcessIdentity::parse(text.substr(text.find(' ') + 1));
    if (!process || is_last_beat(read_beat(heartbeat()))) return std::nullopt;
    // A copy of the project has a copy of the lock. Only the holder's own host is sure to agree on the mark.
    const std::string_view nonce = std::string_view(text).substr(0, text.find(' '));
    const bool is_copy = process->liveness() == ProcessIdentity::Liveness::alive && contains(nonce, ":") &&
                         !nonce.ends_with(mark_of(folder));
    return is_copy || process->liveness() == ProcessIdentity::Liveness::dead ? std::nullopt : process;
  }

  void remove_earlier() const {
    for (const std::string& name : list_folder(folder)) {
      std::uint64_t found = number;
      std::from_chars(name.data(), name.data() + name.size(), found);
      if (found < number) try_remove_tree(join_path(folder, name));
    }
  }
};

bool is_over(const Term& term, Duration stale_after, const Lock::OnWait& on_wait) {
  const auto holder = term.holder();
  if (!holder) return true;
  if (holder->liveness() == ProcessIdentity::Liveness::alive) return false;
  const std::string first = read_beat(term.heartbeat());
  for (const Instant start = steady_now(); steady_now() - start < stale_after;) {
    if (on_wait) on_wait(*holder);
    std::this_thread::sleep_for(watch_interval);
    const std::string latest = read_beat(term.heartbeat());
    if (latest != first) return is_last_beat(latest);
  }
  return true;
}

/// Signals are for the main thread, and a new thread inherits its maker's mask.
std::thread start_without_signals(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread(std::move(work));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

class Lock::Held {
 public:
  Held(Term term, std::string text, Duration interval) : term_(std::move(term)), text_(std::move(text)) {
    beat(term_.heartbeat());
    heart_ = start_without_signals([this, interval] {
      std::unique_lock guard(mutex_);
      while (!wake_.wait_for(guard, interval, [this] { return released_; })) beat(term_.heartbeat());
    });
  }

  ~Held() {
    {
      const std::lock_guard guard(mutex_);
      released_ = true;
    }
    wake_.notify_one();
    heart_.join();
    last_beat(term_.heartbeat());
  }

  void verify() const {
    const Term latest = Term::latest(term_.folder);
    if (latest.number == term_.number && read_link(term_.link()) == text_) return;
    if (latest.number == 0)
      throw Error(fmt::format("the lock `{}` was removed during the run", term_.folder));
    const auto holder = latest.holder();
    throw Error(fmt::format("another stint{} has taken over this run",
                            holder ? fmt::format(" (process {} on {})", holder->pid, holder->host) : ""),
                "`stint status` shows how the run is going");
  }

 private:
  Term term_;
  std::string text_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool released_ = false;
  std::thread heart_;
};

std::optional<Lock> Lock::try_acquire(const Layout& layout, Duration stale_after, const OnWait& on_wait) {
  const std::string folder = layout.lock();
  make_folders(folder);
  const std::string text = to_hex(random_bits()) + mark_of(folder) + " " + ProcessIdentity::current().text();
  for (int race = 0; race < most_races; ++race) {
    refresh_listing(folder);
    const Term last = Term::latest(folder);
    if (!is_over(last, stale_after, on_wait)) return std::nullopt;
    const bool is_takeover = last.holder().has_value();
    const Term mine{folder, last.number + 1};
    // The name may be free only because a still later holder has tidied it away.
    if (race_for_link(mine.link(), text) != text || Term::latest(folder).number != mine.number) continue;
    mine.remove_earlier();
    return Lock(std::make_unique<Held>(mine, text, std::clamp(stale_after / 4, shortest_beat, longest_beat)),
                is_takeover);
  }
  return std::nullopt;
}

std::optional<ProcessIdentity> Lock::holder(const Layout& layout) {
  return Term::latest(layout.lock()).holder();
}

Lock::Lock(std::unique_ptr<Held> held, bool was_taken_over)
    : held_(std::move(held)), was_taken_over_(was_taken_over) {}
Lock::Lock(Lock&&) noexcept = default;
Lock& Lock::operator=(Lock&&) noexcept = default;
Lock::~Lock() = default;

void Lock::verify() const { held_->verify(); }

}  // namespace stint::protocol
