#include <doctest/doctest.h>
#include <sys/stat.h>

#include "cache/audience.hpp"
#include "cache/entry.hpp"
#include "stint/cache/store.hpp"
#include "unit/folder.hpp"

namespace stint::cache {
namespace {

using protocol::CacheInput;
using namespace std::chrono_literals;

const Pause no_pause = [](Duration) {};

std::string recipe_of(const std::string& project, std::string script, std::vector<CacheInput> inputs = {}) {
  protocol::CacheSpec spec{.inputs = std::move(inputs)};
  write_recipe({.script = std::move(script)}, {project, project + "/.stint"}, 0, spec);
  return spec.recipe;
}

CacheInput known(std::string path) { return {std::move(path), CacheInput::Kind::declared, true}; }

TEST_CASE("a recipe leaves out only the paths whose content is in the key") {
  CHECK(recipe_of("/a", "cc -I/a/h '/a/x'") == recipe_of("/b c", "cc -I/b c/h '/b c/x'"));
  CHECK(recipe_of("/a", "cat /ab/x") != recipe_of("/b", "cat /bb/x"));
  CHECK(recipe_of("/a", "cat /z/a/x") != recipe_of("/b", "cat /z/b/x"));
  CHECK(recipe_of("/p/a", "ls /p/a/..") != recipe_of("/q/a", "ls /q/a/.."));
  CHECK(recipe_of("/a", "cat /1/x", {known("/1/x")}) == recipe_of("/a", "cat /2/x", {known("/2/x")}));
  CHECK(recipe_of("/a", "cat /1/x", {known("/1/x")}) != recipe_of("/a", "cat /1/y", {known("/1/y")}));
  CHECK(recipe_of("/a", "cat /1/x /1/x.fai", {known("/1/x")}) !=
        recipe_of("/a", "cat /2/x /2/x.fai", {known("/2/x")}));
}

TEST_CASE("two inputs of one name are told apart by where the script has them") {
  const auto first_alias = [](std::string script) {
    protocol::CacheSpec spec{.inputs = {known("/1/x"), known("/2/x")}};
    write_recipe({.script = std::move(script)}, {"/a", "/a/.stint"}, 0, spec);
    return spec.inputs.front().alias;
  };
  CHECK(first_alias("diff /1/x /2/x") != first_alias("diff /2/x /1/x"));
}

TEST_CASE("an index serves only whole, under its own name, and within its outputs") {
  using Kind = Item::Kind;
  const Item top{Kind::folder};
  const std::string index = encode_index({top, {Kind::file, 0, "a\nb", 0644}}, "name");
  CHECK(decode_index(index, "name", 1).value().back().name == "a\nb");
  CHECK(!decode_index(index, "other", 1));
  CHECK(!decode_index(index, "name", 2));
  for (std::size_t at = 0; at < index.size(); ++at) {
    CHECK(!decode_index(index.substr(0, at), "name", 1));
    CHECK(!decode_index(std::string(index).replace(at, 1, "?"), "name", 1));
  }
  const auto is_taken = [](const std::vector<Item>& items) {
    return decode_index(encode_index(items, ""), "", 1).has_value();
  };
  const auto link = [](std::string name, std::string target) {
    return Item{Kind::link, 0, std::move(name), 0, {}, std::move(target)};
  };
  CHECK(is_taken({top, {Kind::folder, 0, "d"}, link("d/l", "../x")}));
  CHECK(!is_taken({top, {Kind::file, 0, "../x"}}));
  CHECK(!is_taken({top, {Kind::file, 0, "/x"}}));
  CHECK(!is_taken({top, link("l", "../x")}));
  CHECK(!is_taken({top, link("here", "."), link("l", "here/../x")}));
  CHECK(!is_taken({top, link("l", "x"), {Kind::file, 0, "l/y"}}));
}

TEST_CASE("a lease passes on when its holder lets go or falls silent") {
  const TestFolder folder;
  const Instant start;
  Lease first(folder.at("lease"));
  Lease second(folder.at("lease"));
  Lease third(folder.at("lease"));
  CHECK(first.try_take(start));
  CHECK(!second.try_take(start));
  CHECK(!third.try_take(start));
  CHECK(!second.try_take(start + 59s));
  CHECK(second.try_take(start + 61s));
  CHECK(!third.try_take(start + 61s));
  second.release();
  CHECK(list_folder(folder.path).empty());
  CHECK(third.try_take(start + 62s));
}

TEST_CASE("a large file is read once for each version, and gives the digest that stamps have") {
  const TestFolder folder;
  folder.write("file", std::string(3 << 20, 'x'));
  const Stamp stamp = take_marks(folder.at("file"), StampAs::input).value();
  const LongDigest digest = Contents(folder.at("notes"), no_pause).of(folder.at("file"), stamp).front();
  CHECK(digest.low == read_content(folder.at("file"), stamp.entries.front()));
  CHECK(Contents(folder.at("notes"), no_pause).of(folder.at("unreadable"), stamp).front() == digest);
  folder.write("file", std::string(3 << 20, 'y'));
  CHECK_THROWS_AS(Contents(folder.at("other"), no_pause).of(folder.at("file"), stamp), Error);
}

TEST_CASE("an entry holds the project's path even where that spans two reads") {
  const TestFolder folder;
  const protocol::CacheSpec spec{.store = folder.at("store"), .recipe = LongDigest().text()};
  const Places own{folder.at("one"), folder.at("one/state")};
  const Places other{folder.at("two"), folder.at("two/state")};
  folder.write("out", std::string((128 << 10) - 5, 'x') + own.project);
  Shelf(spec, own, {}, no_pause).put({{folder.at("out")}}, [] { return true; });
  Product copy{{folder.at("copy")}};
  CHECK(!Shelf(spec, other, {}, no_pause).restore(copy));
  CHECK(Shelf(spec, own, {}, no_pause).restore(copy));
}

TEST_CASE("an audience is those whom every file and every folder above lets in") {
  const TestFolder folder;
  folder.write("file", "");
  const auto audience_with = [&](mode_t of_folder, mode_t of_file) {
    ::chmod(folder.path.c_str(), of_folder);
    ::chmod(folder.at("file").c_str(), of_file);
    struct stat status {};
    ::stat(folder.at("file").c_str(), &status);
    Audience audience;
    audience.consider(status.st_gid);
    audience.consider(status.st_gid + 1);
    audience.add(folder.at("file"), status);
    audience.add_way_to(folder.at("file"));
    return std::tuple(audience.has_group(status.st_gid), audience.has_group(status.st_gid + 1),
                      audience.has_everybody());
  };
  CHECK(audience_with(0700, 0644) == std::tuple(false, false, false));
  CHECK(audience_with(0755, 0604) == std::tuple(false, false, false));
  CHECK(!std::get<1>(audience_with(0750, 0644)));
  CHECK(!std::get<2>(audience_with(0755, 0640)));
}

}  // namespace
}  // namespace stint::cache
