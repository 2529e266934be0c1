#include "cached_attempt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "script.hpp"
#include "stint/base/aside.hpp"
#include "stint/base/text.hpp"

namespace stint::job {

using protocol::CacheOutcome;
using Mode = protocol::CacheSpec::Mode;

CachedAttempt::CachedAttempt(Slot& slot, const protocol::TaskSpec& task, std::vector<std::string> outputs,
                             protocol::Ended& record)
    : slot_(slot),
      task_(task),
      spec_(*task.cache),
      record_(record),
      outputs_(std::move(outputs)),
      places_{slot.settings().folder, slot.worker().layout.root()},
      contents_(slot.worker().layout.digests(), [this](Duration longest) { pause(longest); }) {
  record_.cache = CacheOutcome::missed;
  slot_.on_wait = [this] {
    if (shelf_) shelf_->lease().beat(steady_now());
  };
}

CachedAttempt::~CachedAttempt() {
  slot_.on_wait = nullptr;
  if (entry_) drop_copy();
}

void CachedAttempt::pause(Duration longest) {
  const Instant end = steady_now() + longest;
  slot_.keep_up();
  while (!slot_.must_stop() && steady_now() < end) slot_.wait(end - steady_now());
  if (slot_.must_stop()) throw Stopped{};
}

void CachedAttempt::without_failing(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (record_.cache_note.empty())
      record_.cache_note = fmt::format("goes without the cache: {}", error.what());
  } catch (const Stopped&) {
    // The caller asks the slot.
  }
}

void CachedAttempt::drop_copy() {
  for (const std::string& output : outputs_) try_remove_tree(aside_path(output, Aside::restoring));
  entry_.reset();
}

std::vector<std::string> CachedAttempt::script_environment(Launcher& launcher) {
  std::vector<std::string> given = launcher.prepare(task_, places_.project, "").environment;
  const bool has_setup = !task_.modules.empty() || !task_.conda.empty() || Variables(given).get("BASH_ENV");
  if (!task_.container.empty() || !has_setup) return given;
  // Only going through the setup tells what it puts on PATH.
  protocol::TaskSpec probe = task_;
  probe.script = R"(command -p env -0 >"$0.env")";
  probe.outputs.clear();
  probe.background_output.clear();
  const Command command = launcher.prepare(probe, places_.project, "");
  if (run_script(slot_, command, probe).exit_status != 0)
    throw Error("it " + launcher.take_complaint().value_or("cannot be set up on this host"));
  const std::string listing = read_file(command.arguments.back() + ".env").value_or("");
  const std::vector<std::string_view> entries = split(listing, '\0');
  return {entries.begin(), entries.end()};
}

void CachedAttempt::search_store() {
  cache::Product copy;
  for (const std::string& output : outputs_) {
    make_folders(std::string(parent_of(output)));
    copy.outputs.push_back(aside_path(output, Aside::restoring));
  }
  bool has_waited = false;
  for (Duration wait{0.05};; wait = std::min(1.5 * wait, Duration(5))) {
    if (spec_.mode != Mode::renew && shelf_->restore(copy)) return void(entry_ = std::move(copy));
    if (shelf_->has_met_damage()) record_.cache_note = "found a damaged entry in the cache";
    if (shelf_->try_lease()) {
      // The last holder may have ended just now.
      if (spec_.mode == Mode::renew || !shelf_->has_untried_entry()) return;
      shelf_->lease().release();
      continue;
    }
    if (spec_.mode == Mode::give_way) record_.cache = CacheOutcome::busy;
    if (spec_.mode != Mode::wait && spec_.mode != Mode::look) return;
    if (!std::exchange(has_waited, true))
      slot_.log().say("waiting for another run, which is doing the same work");
    pause(wait);
  }
}

void CachedAttempt::report_whole(const std::string& path, const Stamp& stamp) {
  if (std::ranges::none_of(stamp.entries, &Stamp::Entry::is_sampled)) return;
  const std::vector<LongDigest> digests = contents_.of(path, stamp);
  for (std::size_t i = 0; i < digests.size(); ++i) {
    if (stamp.entries[i].is_sampled)
      record_.contents.push_back({whole_marks(stamp.entries[i].marks), digests[i].low});
  }
}

void CachedAttempt::look_up(Launcher& launcher) {
  drop_copy();  // A killed attempt may have left one.
  without_failing([&] {
    for (const protocol::CacheInput& input : spec_.inputs) {
      const std::string path = join_path(places_.project, input.path);
      if (const auto stamp = input.wants_whole ? take_marks(path, StampAs::input) : std::nullopt)
        report_whole(path, *stamp);
    }
    // What it resumes from is not in the key.
    if (spec_.store.empty() || task_.keep_outputs) return;
    key_.emplace(task_, places_, outputs_, script_environment(launcher), contents_);
    shelf_.emplace(spec_, places_, key_->digest(), [this](Duration longest) { pause(longest); });
    search_store();
  });
  // The job that follows says what matters.
  if (spec_.mode == Mode::look) record_.cache_note.clear();
}

void CachedAttempt::confirm() {
  if (!entry_) return;
  bool is_sound = false;
  without_failing([&] { is_sound = key_->changed_file().empty(); });
  if (!is_sound) drop_copy();
}

bool CachedAttempt::gives_back() const {
  return !entry_ && (spec_.mode == Mode::look || record_.cache == CacheOutcome::busy);
}

void CachedAttempt::put_in_place() {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (std::rename(entry_->outputs[i].c_str(), outputs_[i].c_str()) != 0)
      throw_system_error("write", outputs_[i]);
  }
  record_.result = std::move(entry_->result);
  entry_.reset();
  record_.cache = CacheOutcome::restored;
  record_.measurement.wall = Duration(wall_now() - record_.measurement.started_at);
  slot_.log().say("restored from the cache in " + spec_.store);
}

void CachedAttempt::finish() {
  const auto path_of = [&](const protocol::MadeFile& file) {
    return normal_path(join_path(places_.project, file.path));
  };
  // Otherwise the script's work lies somewhere that stint does not know.
  const bool has_product = !outputs_.empty() || record_.result;
  without_failing([&] {
    if (!shelf_) return;
    if (record_.cache != CacheOutcome::restored) {
      if (!has_product) return;
      if (const std::string changed = key_->changed_file(); !changed.empty())
        throw Error(fmt::format("`{}` changed while it ran", printable(display_path(changed))));
      shelf_->put({outputs_, record_.result}, [&] {
        return std::ranges::all_of(record_.outputs, [&](const protocol::MadeFile& file) {
          const auto now = take_marks(path_of(file), StampAs::output);
          return now && now->marks() == file.made->marks();
        });
      });
    }
    for (const cache::Shelf::Copied& file : shelf_->copied())
      contents_.note(file.name.empty() ? outputs_[file.output] : join_path(outputs_[file.output], file.name),
                     file.digest);
  });
  shelf_.reset();
  without_failing([&] {
    for (const protocol::MadeFile& file : record_.outputs) report_whole(path_of(file), *file.made);
  });
}

}  // namespace stint::job
