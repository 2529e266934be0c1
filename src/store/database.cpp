#include "database.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <future>
#include <map>
#include <utility>

#include "stint/base/error.hpp"
#include "stint/base/files.hpp"
#include "stint/base/text.hpp"

namespace stint::store {
namespace {

// Only the holder of stint's own lock opens the database, so SQLite's locks add nothing,
// and on some cluster filesystems they fail.
constexpr const char* without_locks = "unix-none";

std::string uri_of(const std::string& path) {
  std::string uri = "file:";
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    uri += std::isalnum(byte) != 0 || c == '/' ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

/// SQLite's own error for this reads "No such file or directory".
void require_short_path(const std::string& path) {
  const auto most =
      static_cast<std::size_t>(sqlite3_vfs_find(without_locks)->mxPathname) - std::strlen("-journal");
  std::error_code ignored;
  const std::size_t length =
      std::max(path.size(), std::filesystem::weakly_canonical(path, ignored).native().size());
  if (length <= most) return;
  throw Error(fmt::format("the full path of `{}` is {} bytes long, and SQLite takes at most {}",
                          display_path(path), length, most),
              "name a folder with a shorter path with `--state-dir`");
}

}  // namespace

Query::~Query() { sqlite3_reset(statement_); }

void Query::bind_integer(std::int64_t value) { sqlite3_bind_int64(statement_, ++parameter_, value); }
void Query::bind_null() { sqlite3_bind_null(statement_, ++parameter_); }
void Query::bind(double value) { sqlite3_bind_double(statement_, ++parameter_, value); }

void Query::bind(std::string_view value) {
  sqlite3_bind_text64(statement_, ++parameter_, value.empty() ? "" : value.data(), value.size(),
                      SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Query::bind(Blob value) {
  sqlite3_bind_blob64(statement_, ++parameter_, value.bytes.empty() ? "" : value.bytes.data(),
                      value.bytes.size(), SQLITE_TRANSIENT);
}

bool Query::next() {
  column_ = 0;
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_.fail(code);
  return code == SQLITE_ROW;
}

std::int64_t Query::integer() { return sqlite3_column_int64(statement_, column_++); }
double Query::real() { return sqlite3_column_double(statement_, column_++); }

std::string Query::text() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column_));
  const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++));
  return size == 0 ? std::string() : std::string(bytes, size);
}

bool Query::skip_null() {
  const bool is_null = sqlite3_column_type(statement_, column_) == SQLITE_NULL;
  if (is_null) ++column_;
  return is_null;
}

std::optional<std::int64_t> Query::optional_integer() {
  return skip_null() ? std::nullopt : std::optional(integer());
}
std::optional<std::string> Query::optional_text() {
  return skip_null() ? std::nullopt : std::optional(text());
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

/// Takes the place of an open file's methods, to note which pages SQLite writes.
struct Database::WriteWatcher : sqlite3_io_methods {
  explicit WriteWatcher(sqlite3_file* watched)
      : sqlite3_io_methods(*watched->pMethods), file(watched), real(watched->pMethods) {
    xWrite = [](sqlite3_file* target, const void* bytes, int length, sqlite3_int64 offset) noexcept {
      const auto& self = static_cast<const WriteWatcher&>(*target->pMethods);
      if (self.has_found_damage()) return SQLITE_CORRUPT;
      self.written[static_cast<std::size_t>(offset)] = static_cast<std::size_t>(length);
      return self.real->xWrite(target, bytes, length, offset);
    };
    file->pMethods = this;
  }

  bool has_found_damage() const noexcept {
    try {
      if (check.valid()) check.get();
      return false;
    } catch (...) {
      return true;
    }
  }

  std::shared_future<void> check;
  sqlite3_file* file;
  const sqlite3_io_methods* real;
  mutable std::map<std::size_t, std::size_t> written;  ///< Lengths by offset.
};

Database::Database(std::string path, Mode mode, std::string image)
    : path_(std::move(path)), mode_(mode), image_(std::move(image)) {
  // Counting its memory would take a lock for each allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const auto check = [&](int code) {
    if (code != SQLITE_OK) fail(code);
  };
  if (mode == Mode::own) require_short_path(path_);
  // SQLite would create it as 0644, which keeps out a group that shares the project.
  if (mode == Mode::own && !stamp_of(path_)) open_file(path_, O_WRONLY | O_CREAT);
  sqlite3* connection = nullptr;
  const std::string name = mode == Mode::own       ? uri_of(path_)
                           : mode == Mode::inspect ? uri_of(path_) + "?immutable=1"
                                                   : ":memory:";
  const int access =
      mode == Mode::inspect ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const int code = sqlite3_open_v2(name.c_str(), &connection, access | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                                   without_locks);
  connection_.reset(connection);
  check(code);
  if (mode == Mode::snapshot) {
    check(sqlite3_deserialize(connection, "main", reinterpret_cast<unsigned char*>(image_.data()),
                              std::ssize(image_), std::ssize(image_), SQLITE_DESERIALIZE_READONLY));
  } else if (mode == Mode::own) {
    sqlite3_file* file = nullptr;
    check(sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, &file));
    watcher_ = std::make_unique<WriteWatcher>(file);
  }
  if (mode != Mode::inspect) execute("PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY");
  // WAL would leave commits out of the file that snapshots are copied from. A journal that keeps its length
  // is the quickest to sync.
  if (mode == Mode::own) {
    execute(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 262144; "
        "PRAGMA synchronous = FULL");
  }
}

Database::~Database() = default;

std::string hint_to_restore(const std::string& database) {
  const std::string folder = display_path(parent_of(database));
  const std::string afresh = fmt::format("remove `{}` to start afresh", folder);
  if (try_stamp_of(join_path(parent_of(database), "snapshot.db")).value_or(FileStamp()).size == 0)
    return afresh + "; no output is touched";
  // SQLite would play a journal that was left behind into the restored file.
  const std::string shown = display_path(database);
  return fmt::format(
      "restore the last copy with `rm -f {} && cp {} {}`, or {}; no output is touched either way",
      shell_quote(shown + "-journal"), shell_quote(folder + "/snapshot.db"), shell_quote(shown), afresh);
}

void Database::fail(int code) const {
  const int cause = sqlite3_system_errno(connection_.get());
  const std::string shown = display_path(path_);
  const int kind = code & 0xFF;
  if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || kind == SQLITE_ERROR) {
    throw Error(fmt::format("`{}` is damaged: {}", shown,
                            code == sqlite3_errcode(connection_.get()) ? sqlite3_errmsg(connection_.get())
                                                                       : sqlite3_errstr(code)),
                mode_ == Mode::snapshot ? "it is only a copy, which the next `stint run` writes anew"
                                        : hint_to_restore(path_));
  }
  if (kind == SQLITE_FULL) throw SystemError("write", shown, ENOSPC);
  if (kind == SQLITE_READONLY) throw SystemError("write", shown, EACCES);
  if ((kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN) && cause != 0) throw SystemError("use", shown, cause);
  throw Error(fmt::format("cannot use `{}`: {}", shown, sqlite3_errstr(code)));
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& cached = statements_[sql];
  if (cached) return cached.get();
  sqlite3_stmt* statement = nullptr;
  const int code =
      sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr);
  if (code != SQLITE_OK) fail(code);
  cached.reset(statement);
  return statement;
}

Query* Database::seek(const char* sql, std::string_view key) {
  const auto next_is_it = [&] { return scan_->next() && scan_->text() == key; };
  if (scan_ && next_is_it()) return &*scan_;
  scan_.emplace(*this, prepared(sql), key);
  if (next_is_it()) return &*scan_;
  scan_.reset();
  return nullptr;
}

void Database::commit() {
  scan_.reset();
  query("COMMIT").next();
}

void Database::execute(const std::string& statements) {
  scan_.reset();
  const int code = sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr);
  if (code != SQLITE_OK) fail(code);
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }
std::int64_t Database::last_row() const { return sqlite3_last_insert_rowid(connection_.get()); }
int Database::rows_changed() const { return sqlite3_changes(connection_.get()); }

void Database::begin() {
  scan_.reset();
  if (!std::exchange(is_writable_, true)) {
    Database copy(path_, Mode::memory);
    copy_into(copy);
    statements_.clear();
    connection_ = std::move(copy.connection_);
    std::string().swap(image_);
  }
  if (!in_transaction()) query("BEGIN").next();
}

void Database::begin_check() {
  if (mode_ != Mode::own) return;
  // Where a login node allows no more threads, it runs when it is first waited for.
  watcher_->check = std::async([path = path_] {
    Database file(path, Mode::inspect);
    Query check = file.query("PRAGMA quick_check(1)");
    if (!check.next() || check.text() != "ok") file.fail(SQLITE_CORRUPT);
  });
}

void Database::require_sound() const {
  if (watcher_ && watcher_->check.valid()) watcher_->check.get();
}

std::vector<Database::Extent> Database::take_written() {
  std::vector<Extent> extents;
  for (const auto& [offset, length] : std::exchange(watcher_->written, {})) {
    if (!extents.empty() && extents.back().offset + extents.back().length == offset) {
      extents.back().length += length;
    } else {
      extents.push_back({offset, length});
    }
  }
  return extents;
}

std::string Database::read(Extent extent) {
  std::string bytes(extent.length, '\0');
  const int code = watcher_->xRead(watcher_->file, bytes.data(), static_cast<int>(extent.length),
                                   static_cast<sqlite3_int64>(extent.offset));
  if (code != SQLITE_OK) fail(code);
  return bytes;
}

void Database::copy_into(Database& copy) {
  sqlite3_backup* backup = sqlite3_backup_init(copy.connection_.get(), "main", connection_.get(), "main");
  if (backup == nullptr) copy.fail(sqlite3_errcode(copy.connection_.get()));
  const int code = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (code != SQLITE_DONE) copy.fail(code);
}

}  // namespace stint::store
