#include "graph/source_stamps.hpp"

#include "project.hpp"

namespace stint::graph {
namespace {

struct Sources : Project {
  SourceStamps new_run() {
    return {path, disk, *history, [](const std::string&, Stamp&) {}};
  }
  /// Returns its marks, as a task would have recorded them.
  Digest use(const std::string& key) {
    SourceStamps sources = new_run();
    sources.content(key, StampAs::input);
    disk.reads = disk.looks = 0;
    return sources.look(key, StampAs::input).marks;
  }
};

TEST_CASE_FIXTURE(Sources, "a file is read only when its marks differ, and then once") {
  write("file", "one");
  const Digest marks = use("file");
  CHECK(new_run().is_unchanged("file", StampAs::input, marks));
  CHECK(disk.reads == 0);
  touch("file");
  for (int run = 0; run < 2; ++run) CHECK(new_run().is_unchanged("file", StampAs::input, marks));
  CHECK(disk.reads == 1);
  write("file", "two");
  CHECK_FALSE(new_run().is_unchanged("file", StampAs::input, marks));
}

TEST_CASE_FIXTURE(Sources, "a folder is walked once, and only its touched file is read") {
  for (const char* name : {"data/a", "data/b", "data/c"}) write(name, name);
  const Digest marks = use("data");
  touch("data/b");
  SourceStamps sources = new_run();
  for (int task = 0; task < 3; ++task) {
    sources.forget_files();
    CHECK(sources.is_unchanged("data", StampAs::input, marks));
  }
  CHECK(disk.looks == 1);
  CHECK(disk.reads == 1);

  write("data/new/d", "d");
  sources.note_write("data/new/d");
  CHECK_FALSE(sources.is_unchanged("data", StampAs::input, marks));
}

TEST_CASE_FIXTURE(Sources, "one job is asked to read a large file, and none to read a known one") {
  write("large", std::string(std::size_t{2} << 20U, 'x'));
  SourceStamps sources = new_run();
  CHECK(sources.note_use("large", StampAs::input, 1));
  CHECK_FALSE(sources.note_use("large", StampAs::input, 2));
  CHECK(sources.note_use("large", StampAs::input, 1));  // Its first attempt may have been lost.
  CHECK(disk.reads == 0);
  use("large");
  CHECK_FALSE(new_run().note_use("large", StampAs::input, 3));
}

TEST_CASE_FIXTURE(Sources, "a folder that changed under a task is not trusted when it changes back") {
  write("data/a", "one");
  const Digest marks = use("data");
  SourceStamps sources = new_run();
  sources.note_use("data", StampAs::input, 1);
  write("data/a", "two");
  sources.review_folders();
  write("data/a", "one");
  CHECK_FALSE(new_run().is_unchanged("data", StampAs::input, marks));
}

}  // namespace
}  // namespace stint::graph
