#include <doctest/doctest.h>

#include <set>

#include "loading.hpp"
#include "stint/base/text.hpp"

using namespace stint;
using namespace stint::workflow;

TEST_CASE("each key is described, and no two share a name or a flag") {
  std::set<std::string_view> flags;
  for (const Table& table : tables()) {
    for (const Key& key : table.keys) {
      CAPTURE(std::string(key.name));
      CHECK(table.find(key.name) == &key);
      CHECK(key.help.ends_with('.'));
      if (key.flag && table.files == Table::Files::any) CHECK(flags.insert(key.name).second);
    }
  }
}

TEST_CASE("a step's own key wins, then a flag, then [defaults]") {
  const auto workflow = load_text(
      "[defaults]\naccount = 'file'\nqos = 'file'\nretries = 2\n[steps.own]\naccount = 'own'\n[steps.plain]",
      {.flags = {{"account", "{{ flag }}"}}});
  const Step& plain = workflow->steps[1];
  CHECK(workflow->steps[0].choice("account").literals == std::vector<std::string>{"own"});
  CHECK(plain.choice("account").literals == std::vector<std::string>{"{{ flag }}"});
  CHECK(plain.choice("qos").literals == std::vector<std::string>{"file"});
  CHECK(plain.retries == 2);
}

TEST_CASE("[defaults] adds to a step's tables, and its `after` passes over the step that it names") {
  const auto workflow =
      load_text("[defaults]\nenv = {A = 'd', B = 'd'}\nafter = 'a'\n[steps.a]\nenv = {B = 'own'}\n[steps.b]");
  std::string variables;
  for (const auto& [name, value] : workflow->steps[0].env) variables += name + "=" + value.literals[0] + " ";
  CHECK(variables == "B=own A=d ");
  CHECK(workflow->steps[0].after.empty());
  CHECK(workflow->steps[1].after.size() == 1);
}

TEST_CASE("an amount is rounded up into its field") {
  Resources resources;
  const auto store = [&](std::string_view key, double amount) {
    amount_keys().at(amount_position(key)).store(resources, amount);
  };
  store("cpus", 1.5);
  store("mem", bytes_per_mib + 1);
  store("max_time", 61);
  CHECK(resources.request.cpus == 2);
  CHECK(resources.request.mem == Mebibytes(2));
  CHECK(resources.max_time == std::chrono::minutes(2));
  CHECK(!resources.request.time);
}

TEST_CASE("every unknown or misplaced key is reported with its line") {
  CHECK(mistakes_in("[run]\njobs = 1\n[steps.a]\nthreads = 2\nmax_jobs = 1\n[steps]\nb = 1\n[site]") ==
        "2: unknown key `jobs` in [run]; it belongs in [limits]\n"
        "4: unknown key `threads` in step `a`; did you mean `cpus`?\n"
        "5: unknown key `max_jobs` in step `a`; it belongs in [site], in the site's file\n"
        "7: step `b` must be a table; start each step with a line such as `[steps.NAME]`\n"
        "8: unknown key `site` in the workflow; the keys include `steps`, `params`, `let`, `require`, `use`, "
        "`workers`, `slurm`, `run`, `defaults`, `limits`\n");
}

TEST_CASE("a mistake in [defaults] is reported once for all steps") {
  CHECK(mistakes_in("[defaults]\nretries = -1\n[steps.a]\n[steps.b]") ==
        "2: `retries` must be a whole number from 0, but is -1; write it as in `3`\n");
}

TEST_CASE("a setting comes from a flag, the file or its default") {
  const std::string text = "[slurm]\nfile_wait = '2m'\nsubmit_rate = 5\n[limits]\nmem = '1G'\n[steps.a]";
  const Settings settings = load_text(text, {.flags = {{"submit_rate", "0.5"}}})->settings;
  CHECK(settings.file_wait == Duration(120));
  CHECK(settings.submit_rate == 0.5);
  CHECK(settings.command_timeout == Duration(150));
  CHECK(settings.limits == Limits{{"jobs", 1000}, {"mem", 1024}});
  CHECK(contains(mistakes_in(text, {.flags = {{"executor", "pbs"}}}), "`executor` must be `slurm`"));
  CHECK(contains(mistakes_in(text, {.flags = {{"jobs", "0"}}}),
                 "the limit `jobs` must be a whole number from 1"));
}

TEST_CASE("the lowest of the site's budgets holds, and slows the polls") {
  Sources sources;
  Findings findings(sources);
  const Document& usual = sources.add("etc", "[site]\nmax_jobs = 5\ncalls_per_minute = 9");
  const Document& chosen = sources.add("chosen", "[site]\nmax_jobs = 50\ncalls_per_minute = 2");
  const Settings settings = resolve_settings({}, {{&chosen}, &chosen, {&chosen, &usual}}, findings);
  CHECK(settings.site.max_jobs == 5);
  CHECK(settings.site.calls_per_minute == 2);
  CHECK(settings.queue_check_interval == Duration(60));
}
