#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "stint/base/files.hpp"
#include "stint/base/long_hash.hpp"
#include "stint/base/stamp.hpp"
#include "stint/base/units.hpp"

namespace stint::cache {

/// Called often during long work, with how long to wait, which is mostly zero. It may throw to end the work.
using Pause = std::function<void(Duration)>;

/// Passes all of an open file to `use`, piece by piece, and returns its digest. Throws SystemError.
LongDigest read_whole(const Descriptor& file, std::string_view path,
                      const std::function<void(std::string_view)>& use);

/// The digests of whole files. Each version of a large file or folder is read once: its digests are noted in
/// a folder that all jobs of the project share, and one job reads it while the others wait.
class Contents {
 public:
  Contents(std::string notes_folder, Pause pause)
      : notes_(std::move(notes_folder)), pause_(std::move(pause)) {}

  /// One for each entry of the stamp of `path`. Throws SystemError, or Error if a file no longer has its
  /// marks.
  std::vector<LongDigest> of(const std::string& path, const Stamp& stamp);
  /// For a file that has just been made, and that nothing writes any more.
  void note(const std::string& file, LongDigest digest);
  /// Gives the entries that this has read, and that are not sampled, their `content`.
  void fill_in(Stamp& stamp) const;

 private:
  using Read = std::function<std::vector<LongDigest>(const Pause&)>;

  LongDigest of_entry(const std::string& path, const Stamp::Entry& entry, const Pause& pause);
  /// From the note for these marks, or else from `read`.
  std::vector<LongDigest> noted(Digest marks, std::size_t count, const Pause& pause, const Read& read);
  std::string note_path(Digest marks) const;
  void write_note(Digest marks, const std::vector<LongDigest>& digests) const;

  std::string notes_;
  Pause pause_;
  std::unordered_map<Digest, LongDigest> known_;  ///< By marks.
};

}  // namespace stint::cache
