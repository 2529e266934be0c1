#include "store/snapshot.hpp"

#include <doctest/doctest.h>
#include <sys/stat.h>

#include <random>

#include "unit/folder.hpp"

namespace stint::store {
namespace {

struct Published : TestFolder {
  Published() {
    database.execute("CREATE TABLE rows (number INTEGER PRIMARY KEY, text)");
    for (int number = 0; number < 2000; ++number) put(number, 200);
    publish();
  }

  void put(int number, std::size_t length) {
    database.write("REPLACE INTO rows VALUES (?, ?)", number,
                   std::to_string(++puts) + std::string(length, 'x'));
  }
  void publish() {
    if (database.in_transaction()) database.execute("COMMIT");
    writer.publish(database, snapshot);
  }
  std::string state() const { return read_file(database.path()).value(); }
  std::string file() const { return read_file(snapshot).value(); }
  bool is_current() const { return read_snapshot(snapshot) == state(); }
  ino_t inode() const {
    struct stat status {};
    REQUIRE(::stat(snapshot.c_str(), &status) == 0);
    return status.st_ino;
  }

  Database database{at("state.db"), Database::Mode::own};
  SnapshotWriter writer;
  std::string snapshot = at("snapshot.db");
  int puts = 0;
};

TEST_CASE_FIXTURE(Published, "a small change appends a few blocks, also for a new controller") {
  SUBCASE("the same controller") {}
  SUBCASE("a new one") { writer = {}; }
  const std::string before = file();
  const ino_t same_file = inode();
  put(1000, 200);
  publish();
  CHECK(is_current());
  CHECK(inode() == same_file);
  CHECK(file().starts_with(before));
  CHECK(file().size() - before.size() < 2000);
}

TEST_CASE_FIXTURE(Published, "a commit that the last controller never published is found") {
  put(5, 100);
  database.execute("COMMIT");
  database.take_written();
  writer = {};
  publish();
  CHECK(is_current());
}

TEST_CASE_FIXTURE(Published, "the snapshot follows any history, and stays within twice the database") {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int rewrites = 0;
  for (int step = 0; step < 300; ++step) {
    for (auto count = random() % 20; count > 0; --count)
      put(static_cast<int>(random() % 3000), random() % 900);
    if (step % 7 == 3 && database.in_transaction()) database.execute("ROLLBACK");
    if (step % 100 == 50) {
      database.write("DELETE FROM rows WHERE number % 9 = 0");
      database.execute("COMMIT; VACUUM");
    }
    if (step % 40 == 39) writer = {};
    const ino_t before = inode();
    publish();
    rewrites += inode() == before ? 0 : 1;
    REQUIRE(is_current());
    REQUIRE(file().size() < 2 * state().size() + 100);
  }
  CHECK(rewrites > 0);
  CHECK(rewrites < 30);
}

TEST_CASE_FIXTURE(Published, "a reader sees one whole commit, however much of an update has arrived") {
  const std::string old_state = state();
  const std::size_t old_length = file().size();
  put(1, 200);
  put(1999, 200);
  publish();
  const std::string whole = file();
  for (std::size_t length = old_length; length < whole.size(); length += 37) {
    write("cut", whole.substr(0, length));
    REQUIRE((read_snapshot(at("cut")) == old_state));
    // On NFS, a file can have its new length before it has the bytes.
    write("cut", whole.substr(0, length) + std::string(whole.size() - length, '\0'));
    REQUIRE((read_snapshot(at("cut")) == old_state));
  }
}

TEST_CASE_FIXTURE(Published, "a damaged snapshot is repaired") {
  std::string bytes = file();
  SUBCASE("removed") { remove_tree(snapshot); }
  SUBCASE("half an update") { write("snapshot.db", bytes + "half"); }
  SUBCASE("emptied") { write("snapshot.db", ""); }
  SUBCASE("cut short, before a new controller") {
    write("snapshot.db", bytes.substr(0, bytes.size() - 4096));
    writer = {};
  }
  SUBCASE("one wrong byte, before a new controller") {
    bytes[bytes.size() / 2] ^= 1;
    write("snapshot.db", bytes);
    writer = {};
  }
  put(1, 10);
  publish();
  CHECK(is_current());
}

TEST_CASE_FIXTURE(Published, "a database that is restored from the snapshot has its updates") {
  put(7000, 10);
  publish();
  REQUIRE(file().size() > state().size());
  write("restored.db", file());
  finish_restoring(at("restored.db"));
  CHECK((read_file(at("restored.db")) == state()));

  write("unfinished.db", state() + std::string(4096, 'x'));
  finish_restoring(at("unfinished.db"));
  CHECK(read_file(at("unfinished.db")).value().size() == state().size() + 4096);
}

}  // namespace
}  // namespace stint::store
