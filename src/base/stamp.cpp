#include "stint/base/stamp.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <set>

#include "stint/base/aside.hpp"
#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/fresh_stat.hpp"
#include "stint/base/text.hpp"

namespace stint {
namespace {

using Kind = Stamp::Kind;

constexpr std::int64_t sample_size = std::int64_t{16} << 10U;
constexpr std::int64_t bytes_per_sample = std::int64_t{1} << 20U;
constexpr std::int64_t fewest_samples = 2;
constexpr std::int64_t most_samples = 1024;

/// Caches, files that desktops and NFS create, and outputs that stint has renamed. They are never content.
bool is_ignored(std::string_view name) {
  return is_one_of(name, {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store",
                          "Thumbs.db", "lost+found"}) ||
         name.starts_with(".nfs") || is_aside(name, Aside::old) || is_aside(name, Aside::failed) ||
         is_aside(name, Aside::restoring);
}

/// Files of git and editors. An input ignores them, but in an output they may be someone's work.
bool is_ignored_in_inputs(std::string_view name) {
  return is_one_of(name, {".git", ".hg", ".svn", ".stint", ".ipynb_checkpoints", ".Rhistory"}) ||
         is_aside(name, Aside::kept) || (name.starts_with('.') && name.ends_with(".swp"));
}

double seconds_of(const timespec& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

Digest marks_of(const struct stat& status) {
  // The device is left out, since each host numbers its mounts in its own way.
  const std::array<std::int64_t, 6> marks{status.st_size,         status.st_mtim.tv_sec,
                                          status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                                          status.st_ctim.tv_nsec, static_cast<std::int64_t>(status.st_ino)};
  return XXH3_64bits(marks.data(), sizeof marks);
}

/// False if there is no such path.
bool look(const std::string& path, bool follows_link, struct stat& status) {
  if (fresh_stat(path, status, follows_link ? Links::followed : Links::kept) == 0) return true;
  if (errno == ENOENT || errno == ENOTDIR) return false;
  throw_system_error("look at", path);
}

Stamp::Entry entry_of(const std::string& path, std::string name, const struct stat& status) {
  Stamp::Entry entry{.name = std::move(name), .changed_at = seconds_of(status.st_ctim)};
  if (S_ISREG(status.st_mode)) {
    entry.size = status.st_size;
    entry.marks = marks_of(status);
    return entry;
  }
  // A link is compared by the path that it holds. A pipe or a device must not be read, and its times mean
  // nothing.
  entry.kind = S_ISLNK(status.st_mode) ? Kind::link : Kind::other;
  std::error_code no_link;
  entry.marks = entry.content =
      Hasher().add(std::filesystem::read_symlink(path, no_link).native()).add(1).digest();
  return entry;
}

class Walk {
 public:
  Walk(Stamp& stamp, bool is_input) : stamp_(stamp), is_input_(is_input) {}

  void enter(const std::string& folder, const std::string& prefix, const struct stat& own) {
    if (!entered_.emplace(own.st_dev, own.st_ino).second) return;  // Links can form circles.
    stamp_.listing_changed_at = std::max(stamp_.listing_changed_at, seconds_of(own.st_ctim));
    std::vector<std::string> names = list_folder(folder);
    std::sort(names.begin(), names.end());
    for (const std::string& name : names) {
      if (is_ignored(name) || (is_input_ && is_ignored_in_inputs(name))) continue;
      const std::string path = join_path(folder, name);
      struct stat status {};
      if (!look(path, false, status)) continue;
      // A link that leads nowhere stays a link.
      if (struct stat target{}; is_input_ && S_ISLNK(status.st_mode) && fresh_stat(path, target) == 0)
        status = target;
      if (S_ISDIR(status.st_mode)) {
        enter(path, prefix + name + '/', status);
      } else {
        stamp_.entries.push_back(entry_of(path, prefix + name, status));
      }
    }
  }

 private:
  Stamp& stamp_;
  bool is_input_;
  std::set<std::pair<dev_t, ino_t>> entered_;
};

/// A word in a script may be no path at all, so only a failing disk is an error.
bool look_for_file(const std::string& path, struct stat& status) {
  if (fresh_stat(path, status) == 0) return S_ISREG(status.st_mode);
  if (errno == EIO || errno == ESTALE) throw_system_error("look at", path);
  return false;
}

class ContentReader {
 public:
  explicit ContentReader(const std::string& path)
      : path_(path), file_(open_file(path, O_RDONLY | O_NONBLOCK)) {
    XXH3_64bits_reset(state_.get());
  }

  void read(std::int64_t offset, std::int64_t length) {
    std::array<char, std::size_t{64} << 10U> buffer;
    while (length > 0) {
      const ssize_t count = ::pread(file_.get(), buffer.data(),
                                    std::min(buffer.size(), static_cast<std::size_t>(length)), offset);
      if (count == 0) return;
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw_system_error("read", path_);
      XXH3_64bits_update(state_.get(), buffer.data(), static_cast<std::size_t>(count));
      offset += count;
      length -= count;
    }
  }

  Digest digest() const { return XXH3_64bits_digest(state_.get()); }

 private:
  const std::string& path_;
  Descriptor file_;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(), XXH3_freeState};
};

Digest digest_over(const Stamp& stamp, Digest Stamp::Entry::*field) {
  if (stamp.kind != Kind::folder) return stamp.entries.front().*field;
  Hasher all;
  all.add("folder");
  for (const Stamp::Entry& entry : stamp.entries) {
    if (entry.*field == 0) return 0;
    all.add(entry.name).add(entry.*field);
  }
  return all.digest();
}

}  // namespace

Digest Stamp::marks() const { return digest_over(*this, &Entry::marks); }
Digest Stamp::content() const { return digest_over(*this, &Entry::content); }

std::int64_t Stamp::size() const {
  std::int64_t total = 0;
  for (const Entry& entry : entries) total += entry.size;
  return total;
}

const Stamp::Entry* Stamp::find(std::string_view name) const {
  const auto found = std::partition_point(entries.begin(), entries.end(),
                                          [&](const Entry& entry) { return entry.name < name; });
  return found != entries.end() && found->name == name ? &*found : nullptr;
}

std::optional<Stamp> take_marks(const std::string& path, StampAs role) {
  struct stat status {};
  if (role == StampAs::named_file ? !look_for_file(path, status)
                                  : !look(path, role != StampAs::output, status))
    return std::nullopt;
  Stamp stamp{.own = stamp_from(status)};
  if (S_ISDIR(status.st_mode)) {
    stamp.kind = Kind::folder;
    Walk(stamp, role == StampAs::input).enter(path, "", status);
    std::sort(stamp.entries.begin(), stamp.entries.end(),
              [](const Stamp::Entry& a, const Stamp::Entry& b) { return a.name < b.name; });
  } else {
    stamp.entries.push_back(entry_of(path, "", status));
    stamp.kind = stamp.entries.front().kind;
  }
  if (stamp.size() > largest_read_whole) {
    for (Stamp::Entry& entry : stamp.entries) {
      entry.is_sampled = entry.size > fewest_samples * sample_size;
      entry.marks += entry.is_sampled ? 1 : 0;  // Sampling changes the digest, so it changes the marks too.
    }
  }
  return stamp;
}

bool is_system_file(std::string_view path, std::string_view project) {
  constexpr std::array folders{"/bin", "/dev",  "/etc", "/lib", "/lib64",  "/proc",
                               "/run", "/sbin", "/sys", "/usr", "/var/log"};
  // A site may keep its users' data under one of them.
  return path.starts_with('/') && std::any_of(folders.begin(), folders.end(), [&](std::string_view folder) {
           return is_within(path, folder) && !is_within(project, folder);
         });
}

Digest read_content(const std::string& path, const Stamp::Entry& entry) {
  const std::string file = entry.name.empty() ? path : join_path(path, entry.name);
  ContentReader reader(file);
  if (!entry.is_sampled) {
    reader.read(0, entry.size);
    return reader.digest();
  }
  // Evenly spread, from the first byte to the last.
  const std::int64_t samples = std::clamp(entry.size / bytes_per_sample, fewest_samples, most_samples);
  for (std::int64_t sample = 0; sample < samples; ++sample)
    reader.read((entry.size - sample_size) * sample / (samples - 1), sample_size);
  return Hasher().add(reader.digest()).add(static_cast<std::uint64_t>(entry.size)).digest();
}

void read_contents(const std::string& path, Stamp& stamp, const std::function<void()>& between) {
  for (Stamp::Entry& entry : stamp.entries) {
    if (entry.content != 0) continue;
    try {
      entry.content = read_content(path, entry);
    } catch (const SystemError& error) {
      if (error.code() != EACCES && error.code() != ENOENT) throw;
    }
    if (between) between();
  }
}

}  // namespace stint
