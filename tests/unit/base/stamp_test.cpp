#include "stint/base/stamp.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stint/base/aside.hpp"
#include "unit/folder.hpp"

namespace stint {
namespace {

namespace fs = std::filesystem;

Stamp read_stamp(const std::string& path, StampAs role = StampAs::input) {
  Stamp stamp = take_marks(path, role).value();
  read_contents(path, stamp);
  return stamp;
}

TEST_CASE_FIXTURE(TestFolder, "a touch changes the marks, and only an edit changes the content") {
  write("file", "one");
  const Stamp before = read_stamp(at("file"));
  CHECK(before.content() == digest_of("one"));
  touch("file");
  CHECK(read_stamp(at("file")).marks() != before.marks());
  CHECK(read_stamp(at("file")).content() == before.content());
  write("file", "two");
  CHECK(read_stamp(at("file")).content() != before.content());
}

TEST_CASE_FIXTURE(TestFolder, "an input folder follows links, and leaves out caches") {
  write("data/a", "a");
  write("elsewhere/b", "b");
  fs::create_directory_symlink(at("elsewhere"), at("data/linked"));
  fs::create_directory_symlink(".", at("data/circle"));
  write("data/__pycache__/a.pyc", "cache");
  write("data/.git/index", "index");
  ::mkfifo(at("data/pipe").c_str(), 0600);
  const auto names = [&](StampAs role) {
    std::string all;
    for (const Stamp::Entry& entry : read_stamp(at("data"), role).entries) all += entry.name + " ";
    return all;
  };
  CHECK(names(StampAs::input) == "a linked/b pipe ");
  CHECK(names(StampAs::output) == ".git/index a circle linked pipe ");
  CHECK_FALSE(take_marks(at("data"), StampAs::named_file));
}

TEST_CASE_FIXTURE(TestFolder, "a large file is judged by its size and by samples that reach both ends") {
  const std::int64_t size = largest_read_whole + 12345;
  const auto content_with = [&](std::int64_t offset) {
    const Descriptor file = open_file(at("large"), O_WRONLY | O_CREAT | O_TRUNC);
    REQUIRE(::ftruncate(file.get(), size) == 0);
    REQUIRE(::pwrite(file.get(), "x", 1, offset) == 1);
    return read_stamp(at("large")).content();
  };
  const Digest between_samples = content_with(500'000);
  CHECK(content_with(500'001) == between_samples);
  CHECK(content_with(0) != between_samples);
  CHECK(content_with(size - 1) != between_samples);
  CHECK(content_with(size + 100'000) != between_samples);
}

TEST_CASE_FIXTURE(TestFolder, "a kept file never replaces another, and a long name still fits") {
  for (const std::string& name : {std::string("file"), std::string(255, 'n')}) {
    std::vector<std::string> places;
    for (const Aside why : {Aside::kept, Aside::kept, Aside::old, Aside::old}) {
      write(name, std::to_string(places.size()));
      places.push_back(set_aside(at(name), why));
      CHECK(is_aside(places.back(), why));
    }
    CHECK(read_file(places[0]) == "0");
    CHECK(read_file(places[1]) == "1");
    CHECK(read_file(places[2]) == "3");
  }
}

}  // namespace
}  // namespace stint
