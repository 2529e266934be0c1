// What the graph remembers to save time. Each test checks both the saving, and that nothing stale comes of
// it.
#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "assembly.hpp"
#include "graph/folder_listings.hpp"
#include "graph/overlap.hpp"

namespace stint::graph {
namespace {

TEST_CASE_FIXTURE(Project, "a folder is listed again only if it may have changed") {
  for (int i = 0; i < 300; ++i) write(fmt::format("many/a{}.{}", i, i % 100), "");
  FolderListings listings;
  Instant now;
  const auto after = [&](double seconds) {
    listings.refresh();
    return listings.of(at("many"), now += Duration(seconds));
  };
  const auto first = after(0);
  CHECK(listings.of(at("many"), now) == first);
  CHECK(first->candidates("a29.", "").size() == 1);
  CHECK(first->candidates("a", ".42").size() == 3);
  // A change in the same tick as the last one would not show in the folder's times.
  const auto early = after(0.1);
  CHECK(after(0.1) != early);
  const auto settled = after(3);
  CHECK(after(1) == settled);
  write("many/new", "");
  touch("many");
  CHECK(after(1)->names().size() == 301);
}

TEST_CASE_FIXTURE(Assembly, "a glob sees what the step before it wrote") {
  write("d/old", "");
  load("steps.a.run = 'a {{ glob(\"d/*\") }}'\nsteps.b = { after = 'a', run = 'b {{ glob(\"d/*\") }}' }");
  CHECK(script("a") == "a d/old");
  write("d/new", "");
  succeed("a");
  CHECK(script("b") == "b d/new d/old");
}

TEST_CASE_FIXTURE(Assembly, "tasks that share inputs look at each once") {
  for (int i = 0; i < 10; ++i) write(fmt::format("in/{}", i), "");
  load("steps.a = { foreach = 'i in range(20)', inputs = '{{ glob(\"in/*\") }}', run = '' }");
  CHECK(parts->examiner.take_ready().size() == 20);
  CHECK(disk.looks + disk.stamps == 10);
}

TEST_CASE_FIXTURE(Assembly,
                  "a waiting task is sized from memory, and again if its file changes before it is sent") {
  write("in", "1");
  load("steps.a = { cpus = 'size(\"in\") / 1B', run = 'a' }");
  Graph graph(*workflow, disk, *history, {});
  Guesser guesser;
  const auto cpus = [&] {
    graph.advance();
    return graph.size(0, 1, guesser).value().request.cpus;
  };
  CHECK(cpus() == 1);
  graph.take_ready();
  const int stamps = disk.stamps;
  write("in", "22");
  CHECK(cpus() == 1);
  CHECK(disk.stamps == stamps);
  CHECK_FALSE(graph.prepare(0, {}, 1));
  CHECK(cpus() == 2);
  CHECK(graph.take_ready().size() == 1);
  CHECK(graph.prepare(0, {}, 1));
}

TEST_CASE_FIXTURE(Assembly, "many tasks after many temp outputs keep them, and have them remade") {
  const std::string text =
      "steps.a = { foreach = 'i in range(3)', outputs = 't{{ i }}', temp = true, run = '' }\n"
      "steps.b = { foreach = 'j in range(3)', after = 'a', run = '' }";
  load(text);
  for (const char* id : {"a/0", "a/1"}) succeed(id);
  const int stamps = disk.stamps;
  succeed("a/2");
  CHECK(disk.stamps - stamps == 3);
  for (const char* id : {"b/0", "b/1", "b/2"}) {
    parts->temps.delete_spent();
    CHECK(stamp_of(at("t0")));
    succeed(id);
  }
  parts->temps.delete_spent();
  CHECK_FALSE(stamp_of(at("t0")));

  load(text, {.force = {"b/1"}});
  CHECK(ready() == "a/0 a/1 a/2");
  for (const char* id : {"a/2", "a/0"}) succeed(id);
  CHECK(ready().empty());
  succeed("a/1");
  CHECK(ready() == "b/1");
}

TEST_CASE_FIXTURE(Assembly, "a word in a large value counts once a file or an output has its name") {
  expr::List words{expr::Value::text("absent.fq")};
  for (int i = 0; i < 300; ++i) words.push_back(expr::Value::text(fmt::format("w{}", i)));
  const expr::Value value = expr::Value::list(std::move(words));
  load("steps.a = { outputs = 'w7', run = 'a' }");
  const auto texts = [&] {
    std::string found;
    parts->refresh();
    parts->texts.for_each(value, [&](std::string_view text) { (found += text) += ' '; });
    return found;
  };
  CHECK(texts() == "absent.fq w7 ");
  write("w8", "");
  CHECK(texts() == "absent.fq w7 w8 ");
}

TEST_CASE_FIXTURE(Assembly, "a remake that changes a result is seen by the tasks that have yet to run") {
  const std::string text =
      "let.x = 'a.x'\nsteps.a = { outputs.f = 't', temp = true, run = '' }\nsteps.b.run = 'b {{ x }} {{ a.f "
      "}}'";
  load(text);
  succeed("a", "{\"x\": 1}");
  succeed("b");
  parts->temps.delete_spent();
  load(text, {.force = {"b"}});
  succeed("a", "{\"x\": 2}");
  CHECK(script("b") == "b 2 t");
}

TEST_CASE_FIXTURE(Project, "marks that were fetched ahead are used once, and not after a refresh") {
  write("a", "1");
  RecentFiles recent(disk);
  recent.prefetch({{at("a")}, {at("a")}, {at("b")}});
  CHECK(recent.take_marks(at("a"), StampAs::output));
  CHECK(disk.looks == 2);
  write("b", "1");
  recent.refresh();
  CHECK(recent.take_marks(at("b"), StampAs::output));
}

TEST_CASE("slow calls overlap, each is made once, and the first error is the one thrown") {
  std::mutex mutex;
  std::multiset<std::size_t> numbers;
  std::set<std::thread::id> threads;
  const auto look = [&](std::size_t number) {
    std::this_thread::sleep_for(10 * slow_call);
    const std::scoped_lock lock(mutex);
    numbers.insert(number);
    threads.insert(std::this_thread::get_id());
    if (number >= 150) throw Error(std::to_string(number));
  };
  CHECK_THROWS_WITH(overlap(200, look), "150");
  CHECK(numbers.size() == 200);
  CHECK(std::set(numbers.begin(), numbers.end()).size() == 200);
  CHECK(threads.size() > 1);
}

}  // namespace
}  // namespace stint::graph
