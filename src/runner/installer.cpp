#include "stint/runner/installer.hpp"

#include <fmt/core.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "installation.hpp"
#include "stint/base/text.hpp"
#include "stint/runner/session.hpp"

namespace stint::runner {
namespace {

using graph::Recipe;

/// Between looks at a lock that another run holds.
constexpr Duration retry_interval{0.25};

/// A thread for each kind of recipe. Two conda commands at once can damage their shared cache of packages.
class ThreadedInstaller final : public graph::Installer {
 public:
  explicit ThreadedInstaller(InstallSettings settings) : settings_(std::move(settings)) {}

  ~ThreadedInstaller() override {
    {
      const std::lock_guard guard(mutex_);
      must_stop_ = true;
    }
    wake_.notify_all();
    for (Lane& lane : lanes_) {
      if (lane.thread.joinable()) lane.thread.join();
    }
  }

  void start(Recipe recipe) override {
    Lane& lane = lanes_.at(static_cast<std::size_t>(recipe.kind));
    const std::lock_guard guard(mutex_);
    lane.queue.push_back({started_++, std::move(recipe)});
    if (!lane.thread.joinable()) lane.thread = std::thread([this, &lane] { work(lane.queue); });
    wake_.notify_all();
  }

  std::vector<News> take_news() override {
    const std::lock_guard guard(mutex_);
    return std::exchange(news_, {});
  }

 private:
  struct Order {
    std::size_t number;
    Recipe recipe;
    bool has_waited = false;
  };
  struct Lane {
    std::deque<Order> queue;
    std::thread thread;
  };

  void work(std::deque<Order>& queue) {
    for (std::unique_lock guard(mutex_);;) {
      wake_.wait(guard, [&] { return must_stop_ || !queue.empty(); });
      if (must_stop_) return;
      Order order = std::move(queue.front());
      queue.pop_front();
      guard.unlock();
      const bool is_over = attempt(order);
      guard.lock();
      if (is_over) continue;
      // While another run makes this one, the next can be made here.
      queue.push_back(std::move(order));
      wake_.wait_for(guard, retry_interval, [&] { return must_stop_.load(); });
    }
  }

  /// False if it must be tried again.
  bool attempt(Order& order) {
    const Recipe& recipe = order.recipe;
    const bool is_image = recipe.kind == Recipe::Kind::image;
    const std::string_view verb = is_image ? "pull" : "build";
    const auto tell = [&](News::Kind kind, std::string text, News details = News()) {
      details.number = order.number;
      details.kind = kind;
      details.text = std::move(text);
      const std::lock_guard guard(mutex_);
      news_.push_back(std::move(details));
    };
    std::string what = fmt::format("`{}`", printable(recipe.source));
    const auto fail = [&](const std::exception& error, News details) {
      tell(News::Kind::failed, fmt::format("cannot {} {}: {}", verb, what, error.what()), std::move(details));
    };
    try {
      if (!is_image) what = fmt::format("the environment of `{}`", printable(display_path(recipe.source)));
      const auto on_wait = [&] {
        if (!std::exchange(order.has_waited, true))
          tell(News::Kind::progress, fmt::format("waiting for another run to {} {}", verb, what));
      };
      const auto on_start = [&] { tell(News::Kind::progress, fmt::format("{}ing {}", verb, what)); };
      const Installed result = try_install(recipe, settings_, must_stop_, on_wait, on_start);
      if (result == Installed::not_yet) return false;
      tell(News::Kind::done, fmt::format("{} is {}in {}", what, result == Installed::now ? "now " : "",
                                         printable(display_path(recipe.target), 1000)));
    } catch (const ToolError& error) {
      fail(error,
           {.output = error.output,
            .hint = error.is_absent ? "load the tool with the step's `modules`, or run `stint prepare` on a "
                                      "host that has it"
                                    : "",
            .lacks_tool = error.is_absent});
    } catch (const SystemError& error) {
      fail(error,
           {.hint = "`image_dir` in [run] names the folder; it must have room, and all nodes must see it"});
    } catch (const std::exception& error) {
      fail(error, {});
    }
    return true;
  }

  const InstallSettings settings_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<bool> must_stop_ = false;
  std::array<Lane, 2> lanes_;  ///< By Recipe::Kind.
  std::size_t started_ = 0;
  std::vector<News> news_;
};

}  // namespace

std::unique_ptr<graph::Installer> make_installer(const std::string& project,
                                                 const workflow::Settings& settings) {
  return std::make_unique<ThreadedInstaller>(
      InstallSettings{project, settings.image_dir.empty(), Session::longest_silence(settings)});
}

}  // namespace stint::runner
