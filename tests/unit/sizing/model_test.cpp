#include "stint/sizing/model.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "stint/base/text.hpp"
#include "stint/sizing/ladder.hpp"

using namespace stint;
using namespace stint::sizing;

namespace {

using Features = std::vector<double>;
constexpr double mib = bytes_per_mib;
constexpr double gib = 1024 * mib;
constexpr double hour = 3600;

double ask(const Model& model, const Features& features = {}, double guess = 64 * gib) {
  return model.estimate(guess, features).amount;
}

Model taught(const std::vector<Observation>& history, Digest script = 0) {
  Model model(Resource::memory, script);
  for (const Observation& past : history) model.observe(past);
  return model;
}

/// From 0 to 1, and the same with every standard library.
double uniform(std::mt19937& random) { return static_cast<double>(random()) / 4294967296.0; }

struct Score {
  double used = 0;
  double requested = 0;
  int killed = 0;

  void add(double request, double need) {
    used += need;
    requested += request;
    killed += request < need ? 1 : 0;
  }
  double efficiency() const { return used / requested; }
};

}  // namespace

TEST_CASE("with no evidence, the estimate is the guess") {
  Model model(Resource::memory, 0);
  model.observe({{1, 2}, gib});
  const Features one{5};
  CHECK(model.estimate(7, one).amount == 7);
  CHECK(model.estimate(7, one).evidence == 0);
  CHECK(contains(model.explain(8 * gib, one), "8G is the guess"));
  CHECK(model.estimate(7, Features{1, 2}).evidence == 1);
}

TEST_CASE("a few probes size a whole fan-out whose memory is linear in a feature") {
  std::mt19937 random(1);
  const auto need = [&](const Features& task) { return (20 + task[0] + uniform(random)) * mib; };
  const double guess = 8 * 600 * mib;
  Model model(Resource::memory, 0);
  for (const double least_efficiency : {0.55, 0.9}) {
    std::vector<Features> tasks(60);
    for (Features& task : tasks) task = {130 + 450 * uniform(random)};
    Score score;
    const auto probes = choose_probes(tasks, model.wants_probes() ? probes_wanted : 0);
    for (const std::size_t probe : probes) {
      score.add(guess, need(tasks[probe]));
      model.observe({tasks[probe], need(tasks[probe]), false, 2});
    }
    CHECK_FALSE(model.wants_probes());
    const Model after_probes = model;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (std::count(probes.begin(), probes.end(), i) > 0) continue;
      score.add(round_to_ladder(Mebibytes::at_least(ask(after_probes, tasks[i], guess))).bytes(),
                need(tasks[i]));
      model.observe({tasks[i], need(tasks[i]), false, 2});
    }
    CHECK(score.killed == 0);
    CHECK(score.efficiency() > least_efficiency);
  }
}

TEST_CASE("needs of many shapes are learned") {
  const std::vector<std::pair<std::string, std::function<double(double, double)>>> shapes{
      {"flat", [](double, double) { return 3.0; }},
      {"linear", [](double x, double) { return 1 + x; }},
      {"square", [](double x, double) { return x * x; }},
      {"falling", [](double x, double) { return 12 - x; }},
      {"levelling off", [](double x, double) { return std::min(x, 4.0); }},
      {"sum", [](double x, double y) { return x + 3 * y; }},
      {"product", [](double x, double y) { return x * y; }}};
  for (const auto& shape : shapes) {
    CAPTURE(shape.first);
    std::mt19937 random(2);
    Model model(Resource::memory, 0);
    Score score;
    for (int i = 0; i < 150; ++i) {
      const Features task{1 + 9 * uniform(random), 1 + 9 * uniform(random)};
      const double need = shape.second(task[0], task[1]) * (1 + 0.04 * uniform(random)) * gib;
      if (i >= 20) score.add(ask(model, task, 200 * gib), need);
      model.observe({task, need, false, hour});
    }
    CHECK(score.killed <= 2);
    CHECK(score.efficiency() > 0.8);
  }
}

TEST_CASE("a rare high peak is covered where that is cheap, and not where it is dear") {
  const auto request = [](double seconds) {
    Model model(Resource::memory, 0);
    for (int i = 0; i < 100; ++i) model.observe({{}, i % 40 == 10 ? 4 * gib : 2 * gib, false, seconds});
    return ask(model);
  };
  CHECK(request(5) > 4 * gib);
  CHECK(request(10 * hour) > 2 * gib);
  CHECK(request(10 * hour) < 2.5 * gib);
}

TEST_CASE("the margin shrinks with evidence, and grows beyond the features seen") {
  const Model one = taught({{{10}, gib, false, hour}});
  const Model many = taught(std::vector<Observation>(30, {{10}, gib, false, hour}));
  CHECK(ask(many, {10}) > gib);
  CHECK(ask(many, {10}) < ask(one, {10}));
  CHECK(ask(many, {100}) > 1.5 * gib);
  CHECK(ask(taught({{{1}, gib}, {{2}, 2 * gib}, {{3}, 3 * gib}}), {30}, gib) > 30 * gib);
  CHECK(ask(taught({{{1, 5}, gib}, {{2, 5}, 2 * gib}, {{3, 5}, 3 * gib}, {{4, 5}, 4 * gib}}), {2, 50}) >
        3 * gib);
  CHECK(ask(taught({{{}, mib}})) == 128 * mib);
}

TEST_CASE("a kill raises the estimate until the task finishes") {
  Model model = taught({{{1}, 100 * mib, true}});
  CHECK(ask(model, {1}, 100 * mib) == 200 * mib);
  CHECK(ask(model, {1}, gib) == gib);
  CHECK(contains(model.explain(100 * mib, Features{1}), "1 attempt killed at up to 100M"));
  model.observe({{1}, 300 * mib});
  CHECK(ask(model, {1}) == ask(taught({{{1}, 300 * mib}}), {1}));
  model.observe({{9}, gib, true});
  CHECK(ask(model, {9}) > gib);
  model.observe({{20}, 50 * mib, true});
  CHECK(ask(model, {20}) > 300 * mib);
}

TEST_CASE("an earlier script's evidence serves only until the current one has some") {
  Model model = taught(std::vector<Observation>(200, {{}, 8 * gib, false, 60, 1}), 2);
  CHECK(model.wants_probes());
  CHECK(ask(model) > 8 * gib);
  CHECK(ask(model) < 12 * gib);
  CHECK(contains(model.explain(gib, {}), "200 finished attempts of an earlier script"));
  model.observe({{}, 10 * gib, true, 60, 2});
  CHECK(ask(model) == 20 * gib);
  model.observe({{}, 11 * gib, false, 60, 2});
  CHECK(ask(model) > 11 * gib);
  CHECK(ask(model) < 14 * gib);
  CHECK(model.estimate(gib, {}).evidence == 1);
}

TEST_CASE("time gets half as much again, and five minutes") {
  Model model(Resource::time, 0);
  for (int i = 0; i < 10; ++i) model.observe({{}, hour, false, hour});
  CHECK(ask(model, {}, 24 * hour) > 1.5 * hour + 300);
  CHECK(ask(model, {}, 24 * hour) < 1.8 * hour);
}

TEST_CASE("only recent observations are kept") {
  Model model = taught(std::vector<Observation>(2000, {{}, 8 * gib}));
  CHECK(model.estimate(gib, {}).evidence == remembered);
  for (int i = 0; i < 1000; ++i) model.observe({{}, gib});
  CHECK(ask(model) < 1.1 * gib);
}

TEST_CASE("any numbers give a finite estimate") {
  using Limits = std::numeric_limits<double>;
  const std::vector<double> odd{0,
                                1,
                                -1,
                                7,
                                1e-300,
                                1e-9,
                                1e15,
                                1e300,
                                -1e300,
                                Limits::quiet_NaN(),
                                Limits::infinity(),
                                -Limits::infinity()};
  std::mt19937 random(3);
  const auto pick = [&] { return odd[random() % odd.size()]; };
  for (int round = 0; round < 300; ++round) {
    Model model(Resource::memory, 0);
    for (int i = 0; i < 16; ++i) {
      Features task(round % 3);
      std::generate(task.begin(), task.end(), pick);
      const double amount = ask(model, task);
      CAPTURE(round);
      REQUIRE(amount > 0);
      REQUIRE(amount < 1e16);
      model.observe({task, i % 2 == 0 ? pick() : gib * i, random() % 5 == 0, pick()});
    }
  }
}

TEST_CASE("probes span the features, the largest first") {
  using Positions = std::vector<std::size_t>;
  CHECK(choose_probes({{4}, {1}, {9}, {5}, {8}}, 3) == Positions{2, 1, 3});
  CHECK(choose_probes({{}, {}, {}}, 2) == Positions{0, 1});
  CHECK(choose_probes({{std::nan("")}, {-1e308, 2}, {1e308}}, 9) == Positions{2, 0, 1});
  CHECK(choose_probes({}, 3).empty());
}

TEST_CASE("the ladders round up, but not far") {
  using std::chrono::minutes;
  for (std::int64_t amount = 1; amount < 5'000'000; amount += 1 + amount / 50) {
    const Mebibytes mem = round_to_ladder(Mebibytes(amount));
    const minutes time = round_to_ladder(minutes(amount));
    CAPTURE(amount);
    CHECK(std::clamp(mem.count(), amount, amount + amount / 32) == mem.count());
    CHECK(std::clamp<std::int64_t>(time.count(), amount, amount + amount / 4) == time.count());
    CHECK(round_to_ladder(mem) == mem);
    CHECK(round_to_ladder(time) == time);
  }
  CHECK(round_to_ladder(Mebibytes(6 * 1024)).count() == 6 * 1024);
  for (const int limit : {15, 30, 60, 120, 240, 720, 1440, 2880}) {
    CHECK(round_to_ladder(minutes(limit)).count() == limit);
  }
}

TEST_CASE("rungs merge where few tasks move a short way") {
  using Rungs = std::vector<std::int64_t>;
  CHECK(merge_rungs({}).empty());
  CHECK(merge_rungs({{100, 1}, {102, 2}, {104, 1}, {200, 1}}) == Rungs{104, 104, 104, 200});
  CHECK(merge_rungs({{100, 500}, {102, 1}, {104, 500}}) == Rungs{100, 104, 104});
}
