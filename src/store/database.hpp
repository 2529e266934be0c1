#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace stint::store {

/// What to do about a damaged or lost database of the controller.
std::string hint_to_restore(const std::string& database);

class Database;

/// Bytes that need not be text.
struct Blob {
  std::string_view bytes;
};

/// One execution of a statement. Columns are read in order, and are copies.
class Query {
 public:
  Query(Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  template <class... Values>
  Query(Database& database, sqlite3_stmt* statement, const Values&... values) : Query(database, statement) {
    (bind(values), ...);
  }

  /// Moves to the next row. False if there is none.
  bool next();
  std::int64_t integer();
  int small() { return static_cast<int>(integer()); }
  std::uint64_t bits() { return static_cast<std::uint64_t>(integer()); }
  bool flag() { return integer() != 0; }
  double real();
  std::string text();
  std::optional<std::int64_t> optional_integer();
  std::optional<double> optional_real() { return skip_null() ? std::nullopt : std::optional(real()); }
  std::optional<std::string> optional_text();

 private:
  void bind_integer(std::int64_t value);
  void bind_null();
  void bind(double value);
  void bind(std::string_view value);
  void bind(Blob value);
  template <std::integral Integer>
  void bind(Integer value) {
    bind_integer(static_cast<std::int64_t>(value));
  }
  template <class Value>
  void bind(const std::optional<Value>& value) {
    value ? bind(*value) : bind_null();
  }
  bool skip_null();

  Database& database_;
  sqlite3_stmt* statement_;
  int parameter_ = 0;
  int column_ = 0;
};

/// A connection. `sql` must be a string literal: statements are cached by its address.
class Database {
 public:
  enum class Mode { own, snapshot, memory, inspect };

  /// A part of the database's file, in bytes.
  struct Extent {
    std::size_t offset = 0;
    std::size_t length = 0;
  };

  /// A `snapshot` is the database in `image`, and `path` only names it. What is written to it stays in
  /// memory. To `inspect` is to read a file that nothing writes meanwhile, with no regard for its journal.
  Database(std::string path, Mode mode, std::string image = {});
  ~Database();

  template <class... Values>
  Query query(const char* sql, const Values&... values) {
    return Query(*this, prepared(sql), values...);
  }

  /// The row whose first column is `key`, at its second column, or null. `sql` must give the rows from that
  /// one on. Until the next write, a call for the row that follows costs far less than a search.
  Query* seek(const char* sql, std::string_view key);

  /// Opens a transaction if none is open. Returns the number of rows changed.
  template <class... Values>
  int write(const char* sql, const Values&... values) {
    begin();
    query(sql, values...).next();
    return rows_changed();
  }

  /// Opens a transaction if none is open. No query may be under way in a snapshot.
  void begin();
  void commit();
  void execute(const std::string& statements);
  std::int64_t last_row() const;
  bool in_transaction() const;
  /// Looks through the whole file for damage, on another thread. Nothing is written to it until that is done.
  void begin_check();
  /// Waits for that, and throws if it found any.
  void require_sound() const;
  /// The pages of the file that have been written since the last call. Only for `Mode::own`, as is `read`.
  std::vector<Extent> take_written();
  std::string read(Extent extent);
  const std::string& path() const { return path_; }
  /// Throws the Error for a result code.
  [[noreturn]] void fail(int code) const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  struct WriteWatcher;

  void copy_into(Database& copy);
  int rows_changed() const;
  sqlite3_stmt* prepared(const char* sql);

  std::string path_;
  Mode mode_;
  bool is_writable_ = mode_ != Mode::snapshot;
  // The connection uses these two until it is closed.
  std::string image_;
  std::unique_ptr<WriteWatcher> watcher_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
  std::optional<Query> scan_;
};

}  // namespace stint::store
