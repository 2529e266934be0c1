#include "recent_files.hpp"

#include <unordered_set>

#include "overlap.hpp"

namespace stint::graph {
namespace {

constexpr std::size_t most_stamps = 250'000;

Digest key_of(const std::string& path, StampAs role) {
  return Hasher().add(path).add(static_cast<std::uint64_t>(role)).digest();
}

/// `clear` would keep the buckets, and go through all of them each time.
template <class Map>
void drop_all(Map& map) {
  if (!map.empty()) map = Map();
}

}  // namespace

void RecentFiles::refresh() {
  ++generation_;
  drop_all(stamps_);
  drop_all(folder_sizes_);
  drop_all(prefetched_);
  under_way_ = {};
  files_.refresh();
}

void RecentFiles::keep(const std::string& path, const std::optional<FileStamp>& stamp) {
  if (stamps_.size() >= most_stamps) stamps_.clear();
  stamps_[digest_of(path)] = stamp;
}

std::optional<FileStamp> RecentFiles::stamp(const std::string& path) {
  if (const auto known = stamps_.find(digest_of(path)); known != stamps_.end()) return known->second;
  const auto found = files_.stamp(path);
  keep(path, found);
  return found;
}

bool RecentFiles::exists(const std::string& path) {
  const auto known = stamps_.find(digest_of(path));
  return known == stamps_.end() ? files_.exists(path) : known->second.has_value();
}

std::optional<std::int64_t> RecentFiles::total_size(const std::string& path) {
  if (const auto found = stamp(path); !found || !found->is_folder) return Files::total_size(path);
  const auto known = folder_sizes_.find(digest_of(path));
  return known != folder_sizes_.end() ? known->second
                                      : folder_sizes_[digest_of(path)] = Files::total_size(path);
}

std::optional<Stamp> RecentFiles::take_marks(const std::string& path, StampAs role) {
  if (!prefetched_.empty()) {
    if (auto known = prefetched_.extract(key_of(path, role))) return std::move(known.mapped());
  }
  return files_.take_marks(path, role);
}

void RecentFiles::prefetch(const std::vector<Question>& questions) {
  struct Answer {
    const Question* question;
    std::optional<Stamp> marks;
    bool is_known = false;
  };
  std::vector<Answer> answers;
  std::unordered_set<Digest> asked;
  for (const Question& question : questions) {
    if (asked.insert(key_of(question.path, question.role)).second) answers.push_back({&question});
  }
  overlap(answers.size(), [&](std::size_t number) {
    Answer& answer = answers[number];
    const Question& question = *answer.question;
    try {
      answer.marks = files_.take_marks(question.path, question.role);
      answer.is_known = answer.marks || !question.confirms_absence || !files_.stamp(question.path);
    } catch (const Error&) {
      // The task that needs this file will ask again, and fail with the error.
    }
  });
  prefetched_.clear();
  for (Answer& answer : answers) {
    if (!answer.is_known) continue;
    if (!answer.marks && answer.question->confirms_absence) keep(answer.question->path, std::nullopt);
    prefetched_[key_of(answer.question->path, answer.question->role)] = std::move(answer.marks);
  }
}

void RecentFiles::begin_prefetch(std::string folder, std::vector<std::string> keys) {
  if (!files_.allows_threads()) return;
  under_way_ = std::async([&files = files_, folder = std::move(folder), keys = std::move(keys)] {
    Marks found;
    try {
      for (const std::string& key : keys) {
        const std::string path = join_path(folder, key);
        found[key_of(path, StampAs::output)] = files.take_marks(path, StampAs::output);
        if (files.is_slow()) break;  // `prefetch` does better.
      }
    } catch (const Error&) {
      // The task that needs this file will ask again, and fail with the error.
    }
    return found;
  });
}

void RecentFiles::collect() {
  if (under_way_.valid()) prefetched_.merge(under_way_.get());
}

void RecentFiles::write(const std::string& path, std::string_view bytes) {
  // Only files in the state folder are written, so the other answers still hold.
  stamps_.erase(digest_of(path));
  files_.write(path, bytes);
}

std::string RecentFiles::set_aside(const std::string& path, Aside why) {
  refresh();
  return files_.set_aside(path, why);
}

void RecentFiles::remove(const std::string& path) {
  refresh();
  files_.remove(path);
}

}  // namespace stint::graph
