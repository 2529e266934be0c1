#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stint/base/files.hpp"
#include "stint/base/hash.hpp"

namespace stint {

/// Identifies the content of a file or a folder. Its marks (size, times and inode) are cheap to take. If they
/// are unchanged, nothing is read. If they differ, the digests of the content are compared.
struct Stamp {
  enum class Kind : std::uint8_t { file, link, folder, other };

  /// Who put a file into an output folder.
  enum class Author : std::uint8_t { maker, later_task, stranger };

  /// Anything but a folder.
  struct Entry {
    std::string name;  ///< Its path within the folder. Empty if the stamp is of this file alone.
    Kind kind = Kind::file;
    std::int64_t size = 0;
    Digest marks = 0;    ///< Of its size, times and inode.
    Digest content = 0;  ///< Of its bytes, or of a link's text. 0 until it has been read.
    bool is_sampled = false;
    Author author = Author::maker;
    double changed_at = 0;  ///< Not stored.
  };

  Kind kind = Kind::file;
  std::vector<Entry> entries;     ///< Sorted by name.
  double listing_changed_at = 0;  ///< When a name last came or went in a folder. Not stored.
  FileStamp own;                  ///< Of the path itself. Not stored.

  Digest marks() const;
  /// 0 unless every entry has been read.
  Digest content() const;
  std::int64_t size() const;
  const Entry* find(std::string_view name) const;
};

/// Above this size, a file or folder is judged by samples of its files.
inline constexpr std::int64_t largest_read_whole = std::int64_t{1} << 30U;

/// An entry's marks as they would be if it were not sampled.
inline Digest plain_marks(const Stamp::Entry& entry) { return entry.marks - (entry.is_sampled ? 1 : 0); }
/// The marks under which the content of all of something sampled is kept, once a `cache` task has read it.
inline Digest whole_marks(Digest marks) { return Hasher().add("whole").add(marks).digest(); }

/// What a path is to the task that it is stamped for.
enum class StampAs {
  input,         ///< Links are followed.
  named_file,    ///< Likewise, but anything other than a regular file counts as absent.
  output,        ///< A link is itself what was made.
  moved_output,  ///< As `output`, but the path itself may be a link to where it now is.
};

/// Reads no content. Nothing if there is no such path. Throws SystemError.
std::optional<Stamp> take_marks(const std::string& path, StampAs role);
/// The content of one entry of the stamp of `path`. Throws SystemError.
Digest read_content(const std::string& path, const Stamp::Entry& entry);
/// Reads the entries that have no content yet. One that may not be read, or has gone, stays without.
/// `between` is called after each.
void read_contents(const std::string& path, Stamp& stamp, const std::function<void()>& between = {});

/// Whether an absolute path is among the host's own files, of which a node may have other versions.
bool is_system_file(std::string_view path, std::string_view project);

/// Marks that were taken of a file, and the content that it then had.
struct KnownContent {
  Digest marks = 0;
  Digest content = 0;
};

}  // namespace stint
