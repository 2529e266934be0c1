#pragma once

#include <cstdint>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "database.hpp"
#include "stint/base/hash.hpp"

// A snapshot file is a copy of the database, followed by updates. Each update holds the blocks that changed
// since the one before, and takes the copy to a later commit. The file is only ever appended to or replaced
// whole, and a reader stops at the first update whose checksum is wrong. So it sees exactly one commit.
namespace stint::store {

/// The bytes of the database that was last published. Nothing if there is no such file.
/// It is read whole, since NFS takes an open file away from a reader once another host has replaced it.
std::optional<std::string> read_snapshot(const std::string& path);

/// If this database was restored by copying a snapshot file, applies the updates, which SQLite would ignore.
void finish_restoring(const std::string& database_path);

/// Keeps a snapshot file up to date with one database.
class SnapshotWriter {
 public:
  /// Reads what the file holds on another thread, which the first `publish` would otherwise do.
  void begin_survey(const std::string& path) { survey_ = std::async(survey, path); }
  /// The database must not be in a transaction.
  void publish(Database& database, const std::string& path);
  /// Of the database that was last published.
  std::size_t size() const;

 private:
  /// What the file holds.
  struct Published {
    std::vector<Digest> blocks;  ///< Of the database.
    std::size_t length = 0;      ///< Of the file, up to the end of its last whole update.
    Digest checksum = 0;         ///< Of that update.
  };

  static std::optional<Published> survey(const std::string& path);
  /// False if the file should be written anew instead.
  static bool append(Database& database, std::vector<Database::Extent> written, const std::string& path,
                     Published& published);
  static Published rewrite(Database& database, const std::string& path);

  std::optional<Published> published_;  ///< Nothing at first, and after a failure.
  std::future<std::optional<Published>> survey_;
};

}  // namespace stint::store
