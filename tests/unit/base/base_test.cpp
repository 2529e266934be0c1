#include <doctest/doctest.h>

#include "stint/base/diagnostic.hpp"
#include "stint/base/hash.hpp"
#include "stint/base/host.hpp"
#include "stint/base/text.hpp"
#include "support/scratch_folder.hpp"

namespace stint {
namespace {

TEST_CASE("sizes and durations are read as sbatch reads them, and more kindly") {
  CHECK(parse_size("1.5G") == 1536 * bytes_per_mib);
  CHECK(parse_size(" 4 gb ") == 4096 * bytes_per_mib);
  CHECK(parse_size("2KiB") == 2048);
  for (const char* text : {"4", "G", "4X", "4 G B", ""}) CHECK(!parse_size(text));
  const std::vector<std::pair<const char*, double>> durations{
      {"1:30", 90},      {"1:30:00", 5400}, {"2-00:00:00", 172800}, {"1-2", 93600},
      {"1-2:30", 95400}, {"30m", 1800},     {"1h30m", 5400},        {"1.5 hours", 5400}};
  for (const auto& each : durations)
    CHECK(parse_duration(each.first).value_or(Duration(-1)).count() == each.second);
  for (const char* text : {"90", "1:2:3:4", "-1", "1h30", "30M", "h", "1 - 2", ""})
    CHECK(!parse_duration(text));
  for (const char* text : {"inf", "nan", "0x10", "1e999", "--1", " 1", "."}) CHECK(!parse_number(text));
}

TEST_CASE("requests round up, but not for floating-point noise") {
  CHECK(Mebibytes::at_least(9000.0 * 7000 * 4 * 1.2 + 512 * bytes_per_mib).count() == 801);
  CHECK(Mebibytes::at_least(1000 * bytes_per_mib * 1.1).count() == 1100);
  CHECK(Mebibytes::at_least(1).count() == 1);
  CHECK(minutes_at_least(Duration(61)).count() == 2);
  for (const double whole : {0.0, -3.0, 2e13, 1.7e15}) CHECK(round_up(whole) == whole);
}

TEST_CASE("paths are made normal without looking at files") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"a//b/./c/", "a/b/c"}, {"a/../..", ".."}, {"../../a/../b", "../../b"},
      {"/../a/..", "/"},      {"", "."},         {"a/..", "."}};
  for (const auto& each : cases) CHECK(normal_path(each.first) == each.second);
  CHECK(is_within("a/b", "a"));
  CHECK(!is_within("ab", "a"));
}

TEST_CASE("digests are part of the state format, and respect the bounds of fields") {
  CHECK(to_hex(digest_of("")) == "2d06800538d394c2");
  CHECK(Hasher().add("ab").add("c").digest() != Hasher().add("a").add("bc").digest());
  CHECK(Hasher().add("").digest() != Hasher().add("").add("").digest());
}

TEST_CASE("a diagnostic counts columns in characters") {
  CHECK(diagnose({"f.toml", "x\né = 4G + 2h\n"}, {7, 14}, "wrong", "mend it").render() ==
        "f.toml:2:5: error: wrong\n    2 | é = 4G + 2h\n      |     ^~~~~~~\nhint: mend it");
}

TEST_CASE("suggestions allow for swapped letters, and not for unrelated words") {
  CHECK(nearest("cpsu", {"cpus", "gpus"}) == "cpus");
  CHECK(nearest("x", {"y"}).empty());
  CHECK(nearest("memory", {"run", "time"}).empty());
}

TEST_CASE("files") {
  const testing::ScratchFolder folder;
  make_folders(folder / "a/b");
  publish_file(folder / "a/b/c", "12345", Durability::cached);
  CHECK(list_folder(folder / "a/b") == std::vector<std::string>{"c"});
  CHECK(read_range(folder / "a/b/c", 3, 10) == "45");
  CHECK_THROWS_AS(read_file(folder / "a/b/c", 4), Error);
  CHECK_THROWS_AS(read_file("/dev/zero", 1000), Error);
  CHECK(!read_file(folder / "a/b/c/d"));
  remove_tree(folder / "a");
  CHECK(!fresh_stamp_of(folder / "a/b/c"));
}

TEST_CASE("a process is told from a later one with its id") {
  ProcessIdentity self = *ProcessIdentity::parse(ProcessIdentity::current().text());
  CHECK(self.liveness() == ProcessIdentity::Liveness::alive);
  ++self.started;
  CHECK(self.liveness() == ProcessIdentity::Liveness::dead);
  self.host += "2";
  CHECK(self.liveness() == ProcessIdentity::Liveness::elsewhere);
}

}  // namespace
}  // namespace stint
