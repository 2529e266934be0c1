#include <doctest/doctest.h>

#include "loading.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"
#include "stint/workflow/overrides.hpp"

using namespace stint;
using namespace stint::workflow;

TEST_CASE("steps are ordered after those that they name") {
  const auto workflow = load_text(R"(
    [steps.last]
    run = "echo {{ middle.n }}"
    [steps.middle]
    run = "true"
    mem = "first.n * 1M"
    [steps.first]
    run = "true"
  )");
  CHECK(workflow->order == std::vector<StepIndex>{2, 1, 0});
  CHECK(workflow->steps[0].dependencies.at(0).causes_rerun);
  CHECK(!workflow->steps[1].dependencies.at(0).causes_rerun);
}

TEST_CASE("a skip spreads through a value, but not through `??` or `after`") {
  const auto spreads = [](const std::string& keys) {
    return load_text("[steps.a]\nrun = 'true'\n[steps.b]\n" + keys)
        ->steps[1]
        .dependencies.at(0)
        .spreads_skips;
  };
  CHECK(spreads("run = 'echo {{ a.n }}'"));
  CHECK(!spreads("run = 'echo {{ a.n ?? 0 }}'"));
  CHECK(!spreads("run = 'true'\nafter = 'a'"));
}

TEST_CASE("mistakes are found without evaluating anything") {
  for (const auto& row : std::initializer_list<std::pair<const char*, const char*>>{
           {"after = 'b'\n[steps.b]\nafter = 'a'", "cycle"},
           {"foreach = 'sample in [1]'\nrun = 'echo {{ sampel }}'", "did you mean `sample`?"},
           {"run = 'true'\nmem = '1h * 2'", "`mem` of step `a` must be a size"},
           {"run = 'true'\nmem = '3 * 4'", "a computed number with no unit"},
           {"run = 'true'\nuses = {seats = 1}", "there is no pool `seats`"},
           {"run = '#SBATCH --mem=1G'", "#SBATCH"},
           {"outputs = 'x'", "has outputs, but no `run`"},
           {"run = 'true'\noutputs = {bam = 'x'}\ntemp = 'bai'", "has no output named `bai`"}}) {
    const std::string found = mistakes_in(std::string("[steps.a]\n") + row.first);
    CHECK_MESSAGE(contains(found, row.second), found);
  }
}

TEST_CASE("`--set` wins over a file, which wins over [params]") {
  const auto workflow = load_text(
      "[params]\na = 1\nb = 1\nc = {list = [1, 2]}\n[steps.s]\nrun = 'echo {{ json_file(params) }}'",
      {.overrides = {{"", "b=3"}, {"", "c.list.1=9"}, {"p.json", R"({"a": 2, "b": 2})"}}});
  CHECK(data::to_json(workflow->params) == R"({"a":2,"b":3,"c":{"list":[1,9]}})");
}

TEST_CASE("an unused `--set` is a mistake") {
  CHECK(contains(mistakes_in("[params]\ndepth = 1\n[steps.s]\nrun = 'echo {{ params.depth }}'",
                             {.overrides = {{"", "dpeth=2"}}}),
                 "`depth`"));
}

TEST_CASE("a `--params` file that needs an option is told that it cannot have one") {
  const auto complaint = [](const Override& file) {
    try {
      load_text("[steps.s]", {.overrides = {file}});
    } catch (const Error& error) {
      return error.render();
    }
    return std::string();
  };
  CHECK(contains(complaint({"s.csv", "a|b\n1|2\n"}), "`--params` takes no options"));
  CHECK(contains(complaint({"s.json", "{"}), "s.json:1"));
  CHECK(!contains(complaint({"s.json", "{"}), "takes no options"));
}

TEST_CASE("a parameter is dropped unless its key, or a table around it, is given again") {
  const std::vector<Override> before{{"", "a.b=1"}, {"", "ab=1"}, {"p.json", "{}", "p.json"}};
  CHECK(dropped_overrides(before, {{"", "a={}"}, {"./p.json", "", "p.json"}}) == std::vector{before[1]});
}
