#include "graph/output_index.hpp"

#include <doctest/doctest.h>

namespace stint::graph {
namespace {

TEST_CASE("a path has the owner of the nearest output around it") {
  OutputIndex index;
  CHECK(index.claim("out/store", 1, 0, false) == 1);
  CHECK(index.claim("out/store/chunk", 2, 1, true) == 2);
  CHECK(index.claim("out/store", 3, 2, false) == 1);
  CHECK(index.owner_of("out/store/a/b").task == 1);
  CHECK(index.owner_of("out/store/a/b").key_length == std::string_view("out/store").size());
  CHECK(index.owner_of("out/store/chunk").is_temp);
  CHECK_FALSE(index.owner_of("out/storeroom"));
  CHECK_FALSE(index.owner_of("out"));
}

TEST_CASE("every folder above an output knows its step, and whether it keeps any") {
  OutputIndex index;
  index.claim("a/b/temp", 1, 7, true);
  CHECK_FALSE(index.steps_below(".").front().has_kept_output);
  index.claim("a/b/kept", 2, 7, false);
  index.claim("a/other", 3, 8, true);
  CHECK(index.steps_below("a/b").size() == 1);
  CHECK(index.steps_below(".").size() == 2);
  CHECK(index.steps_below(".").front().has_kept_output);
  CHECK(index.steps_below("a/b/kept").empty());
}

TEST_CASE("a reader that has declared a path outranks one that only names it") {
  OutputIndex index;
  index.note_reader("raw/a", {1, false});
  index.note_reader("raw/b", {2, true});
  CHECK(index.reader_of("raw/a").task == 1);
  CHECK(index.reader_of("raw").task == 2);
  CHECK(index.reader_of("raw/c").task == nobody);
}

TEST_CASE("a lock covers what is in the path and around it, until it is lifted") {
  OutputIndex index;
  index.lock("old", {"out/store"});
  for (const char* key : {"out", "out/store", "out/store/x"}) CHECK(index.locker_of(key) != nullptr);
  CHECK(index.locker_of("out/store2") == nullptr);
  index.wait_for_unlock("old", 5);
  CHECK(index.unlock("old") == std::vector<TaskIndex>{5});
  CHECK(index.locker_of("out") == nullptr);
}

}  // namespace
}  // namespace stint::graph
