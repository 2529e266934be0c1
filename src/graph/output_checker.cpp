#include "output_checker.hpp"

#include <fmt/core.h>

#include <set>

#include "stint/base/text.hpp"
#include "visit_times.hpp"

namespace stint::graph {
namespace {

using Author = Stamp::Author;
using Entry = Stamp::Entry;
using Kind = Condition::Kind;
using Origin = MadeFile::Origin;

std::string key_of(const std::string& folder, std::string_view name) {
  if (name.empty()) return folder;
  return folder == "." ? std::string(name) : join_path(folder, name);
}

bool lies_in_kept(std::string_view name) {
  const auto parts = split(name, '/');
  return std::any_of(parts.begin(), parts.end(),
                     [](std::string_view part) { return is_aside(part, Aside::kept); });
}

/// Goes through an output's entries, as recorded and as they are, and works out its new record.
class Comparison {
 public:
  Comparison(const std::string& key, std::span<const Visit> visits, Condition& condition)
      : key_(key),
        ended_(visits, Visit::State::ended),
        running_(visits, Visit::State::running),
        killed_(visits, Visit::State::killed),
        condition_(condition) {}

  void same(const Entry& recorded, const Entry& now) {
    must_save |= recorded.marks != now.marks;
    entries.push_back(recorded);
    entries.back().marks = now.marks;
  }

  /// `recorded` is null unless an earlier version of it is known.
  void added(const Entry* recorded, Entry now) {
    // A file that no task made stays so, even if it changes while a task runs.
    const bool is_strangers = recorded != nullptr && recorded->author == Author::stranger;
    if (!is_strangers && (ended_.has(now.changed_at) || killed_.has(now.changed_at))) {
      is_doubtful |= !ended_.has(now.changed_at);
      now.author = Author::later_task;
      return absorb(std::move(now));
    }
    condition_.is_disposable = false;
    if (!is_strangers && running_.has(now.changed_at)) return;
    if (!lies_in_kept(now.name)) worsen(Kind::added_to, now);
    must_save |= !is_strangers;
    now.author = Author::stranger;
    entries.push_back(std::move(now));
  }

  void changed(const Entry& recorded, Entry now) {
    if (ended_.has(now.changed_at)) {
      note_change(now.changed_at, now);
      return absorb(std::move(now));
    }
    entries.push_back(recorded);
    condition_.is_disposable = false;
    if (!running_.has(now.changed_at)) worsen(Kind::changed, now);
  }

  void missing(const Entry& recorded, double listing_changed_at) {
    must_save |= recorded.author == Author::stranger;
    if (recorded.author != Author::maker) return;
    if (ended_.has(listing_changed_at)) {
      must_save = has_removals = true;
      return note_change(listing_changed_at, recorded);
    }
    entries.push_back(recorded);
    if (!running_.has(listing_changed_at)) worsen(Kind::incomplete, recorded);
  }

  std::vector<Entry> entries;
  bool must_save = false;
  bool is_doubtful = false;
  // What tasks did to the maker's own files.
  std::vector<double> change_times;
  std::string first_changed;
  bool has_removals = false;

 private:
  void absorb(Entry now) {
    must_save = true;
    entries.push_back(std::move(now));
  }

  void note_change(double time, const Entry& entry) {
    // The change may also be the user's, made while the task ran.
    is_doubtful = true;
    if (change_times.empty()) first_changed = key_of(key_, entry.name);
    change_times.push_back(time);
  }

  void worsen(Kind kind, const Entry& entry) {
    if (kind <= condition_.kind) return;
    condition_.kind = kind;
    condition_.culprit = key_of(key_, entry.name);
  }

  const std::string& key_;
  VisitTimes ended_;
  VisitTimes running_;
  VisitTimes killed_;
  Condition& condition_;
};

/// The tasks that may have made these changes. A removal leaves no time of its own.
std::set<std::string> suspects_of(Comparison& comparison, std::span<const Visit> visits) {
  std::vector<double>& times = comparison.change_times;
  std::sort(times.begin(), times.end());
  std::set<std::string> tasks;
  for (const Visit& visit : visits) {
    const auto first = std::lower_bound(times.begin(), times.end(), visit.begin - clock_slack);
    if (visit.state == Visit::State::ended &&
        (comparison.has_removals || (first != times.end() && covers(visit, *first))))
      tasks.insert(visit.task);
  }
  return tasks;
}

}  // namespace

void drop_entries(Stamp& stamp, const std::string& folder,
                  const std::function<bool(std::string_view key)>& is_meant) {
  std::erase_if(stamp.entries, [&](const Entry& entry) {
    const std::string key = key_of(folder, entry.name);
    for (std::string_view part = key; part != folder; part = parent_of(part)) {
      if (is_meant(part)) return true;
    }
    return false;
  });
}

std::optional<Stamp> OutputChecker::take_marks(const std::string& key) {
  const std::string path = join_path(project_, key);
  auto stamp = files_.take_marks(path, StampAs::output);
  return stamp || !files_.stamp(path) ? std::move(stamp) : files_.take_marks(path, StampAs::output);
}

void OutputChecker::read_contents(const std::string& key, Stamp& stamp) {
  for (Entry& entry : stamp.entries) {
    try {
      if (entry.content == 0 && entry.author != Author::stranger)
        entry.content = files_.read_content(join_path(project_, key), entry);
    } catch (const SystemError& error) {
      if (error.code() != EACCES && error.code() != ENOENT) throw;
    }
  }
}

bool OutputChecker::adopt(const std::string& key, MadeFile& record, Stamp now) {
  if (record.origin == Origin::unfinished) return false;
  const auto brief = files_.stamp(join_path(project_, key));
  if (!brief || brief->is_folder != record.brief.is_folder) return false;
  bool is_certain = *brief == record.brief;
  if (brief->is_folder) {
    const auto made = history_.last_success(record.task);
    is_certain = made && std::all_of(now.entries.begin(), now.entries.end(), [&](const Entry& entry) {
                   return entry.changed_at <= made->end + clock_slack;
                 });
  } else if (brief->size != record.brief.size && now.kind != Stamp::Kind::link) {
    // A later task may have changed it in place. A file's time can lag the clock by a tick.
    constexpr double tick = 0.01;
    const double changed_at = static_cast<double>(brief->modified_ns) / 1e9;
    std::vector<std::string> tasks = history_.tasks_running_at(changed_at);
    for (std::string& task : history_.tasks_running_at(changed_at + tick)) tasks.push_back(std::move(task));
    std::erase(tasks, record.task);
    if (tasks.empty()) return false;
    for (const std::string& task : tasks) history_.put_change(task, key);
  }
  if (!is_certain && record.origin == Origin::made) record.origin = Origin::doubtful;
  read_contents(key, now);
  record.stamp = std::move(now);
  history_.put_file(key, record);
  return true;
}

void OutputChecker::compare(const std::string& key, MadeFile& record, Stamp now, Condition& condition) {
  Stamp& recorded = *record.stamp;
  const bool is_folder = now.kind == Stamp::Kind::folder;
  // An output within this one is checked against its own record.
  std::set<std::string, std::less<>> nested;
  if (is_folder) {
    for (auto& inner : history_.made_within(key, std::numeric_limits<std::size_t>::max())) {
      const Condition own = check(inner.first);
      condition.is_disposable &= own.kind == Kind::absent || own.is_disposable;
      nested.insert(std::move(inner.first));
    }
  }
  if (!nested.empty()) {
    for (Stamp* stamp : {&recorded, &now})
      drop_entries(*stamp, key, [&](std::string_view part) { return nested.contains(part); });
  }

  const std::vector<Visit> visits = is_folder ? history_.visits(key) : std::vector<Visit>();
  Comparison comparison(key, visits, condition);
  const auto is_same = [&](const Entry& before, Entry after) {
    if (before.marks == after.marks) return true;
    if (before.kind != Stamp::Kind::file || after.kind != before.kind || before.size != after.size)
      return false;
    after.is_sampled = before.is_sampled;
    return before.content != 0 && before.content == files_.read_content(join_path(project_, key), after);
  };
  for (const Entry& entry : now.entries) {
    const Entry* before = recorded.find(entry.name);
    if (before != nullptr && before->author != Author::stranger && is_same(*before, entry)) {
      comparison.same(*before, entry);
    } else if (before == nullptr || before->author != Author::maker) {
      comparison.added(before, entry);
    } else {
      comparison.changed(*before, entry);
    }
  }
  for (const Entry& entry : recorded.entries) {
    if (now.find(entry.name) == nullptr) comparison.missing(entry, now.listing_changed_at);
  }

  if (!comparison.change_times.empty()) {
    for (const std::string& task : suspects_of(comparison, visits)) history_.put_change(task, key);
    notices_.push_back(fmt::format("`{}`, which `{}` made, was changed while later tasks used it",
                                   printable(comparison.first_changed), record.task));
  }
  if (comparison.is_doubtful && record.origin == Origin::made) record.origin = Origin::doubtful;
  recorded.entries = std::move(comparison.entries);
  std::sort(recorded.entries.begin(), recorded.entries.end(),
            [](const Entry& a, const Entry& b) { return a.name < b.name; });
  if (comparison.must_save) {
    if (record.origin != Origin::unfinished) read_contents(key, recorded);
    history_.put_file(key, record);
    folders_.erase(key);
  }
  if (!visits.empty()) history_.close_visits(key);
  if (nested.empty() && condition.kind == Kind::intact && condition.is_disposable)
    condition.content = recorded.content();
}

Condition OutputChecker::check(const std::string& key) {
  return check(key, files_.take_marks(join_path(project_, key), StampAs::output));
}

Condition OutputChecker::check(const std::string& key, std::optional<Stamp> now) {
  Condition condition{.culprit = key};
  std::optional<MadeFile> record = history_.made(key);
  if (now && (!record || record->is_deleted())) {
    condition.kind = Kind::unknown;
  } else if (now) {
    condition.marks = now->marks();
    const bool has_stamp = record->stamp || adopt(key, *record, *now);
    // The user may have moved it to other storage, and left a link.
    const bool is_moved =
        has_stamp && now->kind == Stamp::Kind::link && record->stamp->kind != Stamp::Kind::link;
    if (is_moved) now = files_.take_marks(join_path(project_, key), StampAs::moved_output);
    const bool is_comparable = has_stamp && now && now->kind == record->stamp->kind;
    condition.kind = is_comparable ? Kind::intact : Kind::changed;
    condition.is_disposable = is_comparable && !is_moved;
    if (is_comparable) compare(key, *record, std::move(*now), condition);
    if (is_moved) condition.marks = 0;
    condition.is_disposable &= record->origin == Origin::made || record->origin == Origin::unfinished;
  }
  if (record) record->stamp.reset();
  condition.record = std::move(record);
  if (condition.kind > Kind::intact) {
    damaged_[key] = condition;
  } else if (!damaged_.empty()) {
    damaged_.erase(key);
  }
  return condition;
}

void OutputChecker::accept(const std::string& key, const std::string& task) {
  MadeFile record{.task = task, .origin = Origin::user, .stamp = take_marks(key)};
  if (!record.stamp) return;
  record.brief = files_.stamp(join_path(project_, key)).value_or(FileStamp());
  read_contents(key, *record.stamp);
  history_.put_file(key, record);
  forget(key);
}

OutputChecker::Usable OutputChecker::usable(const std::string& output, std::string_view key) {
  Usable found;
  auto folder = folders_.find(output);
  if (folder == folders_.end()) {
    std::optional<MadeFile> record = history_.made(output);
    if (!record || !record->stamp || record->is_deleted()) return found;
    if (record->stamp->kind != Stamp::Kind::folder) {
      found.is_through_link = record->stamp->kind == Stamp::Kind::link;
      if (found.is_through_link || key != output) return found;
      found.marks = record->stamp->marks();
      found.content = record->stamp->content();
      return found;
    }
    std::erase_if(record->stamp->entries, [](const Entry& entry) { return entry.author != Author::maker; });
    folder = folders_.emplace(output, Folder{std::move(*record->stamp)}).first;
  }
  found.is_folder = true;
  const std::string name(key.substr(std::min(key.size(), output.size() + 1)));
  const Stamp& stamp = folder->second.stamp;
  for (std::string_view part = name; !part.empty() && part != "."; part = parent_of(part)) {
    const Entry* entry = stamp.find(part);
    if (entry == nullptr) continue;
    found.is_through_link = entry->kind == Stamp::Kind::link;
    found.content = entry->kind == Stamp::Kind::file && part == name ? entry->content : 0;
    return found;
  }
  const auto [known, is_new] = folder->second.contents.try_emplace(name);
  if (is_new) {
    const std::string prefix = name.empty() ? "" : name + '/';
    Stamp part{Stamp::Kind::folder};
    for (auto entry = std::partition_point(stamp.entries.begin(), stamp.entries.end(),
                                           [&](const Entry& other) { return other.name < prefix; });
         entry != stamp.entries.end() && entry->name.starts_with(prefix); ++entry)
      part.entries.push_back(*entry);
    const bool has_links = std::any_of(part.entries.begin(), part.entries.end(),
                                       [](const Entry& entry) { return entry.kind != Stamp::Kind::file; });
    // What a link leads to may differ though its text does not.
    known->second = part.entries.empty() || has_links ? 0 : part.content();
  }
  found.content = known->second;
  return found;
}

const Condition* OutputChecker::damage_of(const std::string& key) const {
  const auto found = damaged_.find(key);
  return found == damaged_.end() ? nullptr : &found->second;
}

void OutputChecker::forget(const std::string& key) {
  folders_.erase(key);
  damaged_.erase(key);
}

void OutputChecker::review_folders() {
  for (const std::string& key : history_.visited_folders()) {
    const std::vector<Visit> visits = history_.visits(key);
    if (std::any_of(visits.begin(), visits.end(),
                    [](const Visit& visit) { return visit.state != Visit::State::running; }))
      check(key);
    history_.close_visits(key);
  }
}

}  // namespace stint::graph
