#include <doctest/doctest.h>

#include "report/escape.hpp"
#include "stint/base/text.hpp"
#include "stint/report/junit.hpp"
#include "stint/report/page.hpp"

using namespace stint;
using namespace stint::report;

TEST_CASE("XML gets only characters that it allows") {
  CHECK(escape_xml("<a b=\"&\">é\n") == "&lt;a b=&quot;&amp;&quot;&gt;é\n");
  CHECK(escape_xml("\x1b\xff") == R"(\x1b\xff)");
  CHECK(escape_xml("\xef\xbf\xbf|\xed\xa0\x80|\xc0\xbc|\xe2\x82") ==
        R"(\xef\xbf\xbf|\xed\xa0\x80|\xc0\xbc|\xe2\x82)");
}

TEST_CASE("a diagram has one arrow for each step that is named, however often") {
  const auto workflow = workflow::load({.path = "/project/stint.toml", .text = R"(
    [steps.end]
    run = "echo {{ a.n }} {{ a.m }}"
    [steps.a]
    foreach = "x in ['direction TB']"
    run = "true"
  )"});
  CHECK(to_mermaid(diagram_of(*workflow)) ==
        "flowchart LR\n  s0[\"end\"]\n  s1[[\"a<br>x in #91;#39;direction#32;TB#39;#93;\"]]\n  s1 --> s0\n");
}

TEST_CASE("Graphviz gets quotes, backslashes and entities as text") {
  CHECK(contains(to_dot({{"a", {R"("\&lt;)"}}}), R"([label="a\n\"\\&amp;lt;", shape=box3d])"));
}

TEST_CASE("a finished run") {
  const auto store = store::Store::in_memory([] {});
  store->begin_run({}, false);
  store->put_step(0, "a", {});
  store->put_task({"a/1", TaskState::done, "", ""});
  store->put_task({"a/2", TaskState::failed, "did not make `x`", ""});
  store->put_task({"a/3", TaskState::cancelled, "", ""});
  store->put_task({"a/4", TaskState::waiting, "needs a/2", ""});
  store::Archive archive(*store);

  SUBCASE("has a JUnit case for each task, with the cause in a failure's text") {
    const std::string xml = to_junit("t", archive, [](const store::TaskRecord&) { return std::string(); });
    CHECK(contains(xml, R"(<testsuite name="a" tests="4" failures="1" errors="1" skipped="1")"));
    CHECK(contains(xml, ">did not make `x`</failure>"));
    CHECK(contains(xml, R"(<skipped message="waiting: needs a/2"/>)"));
  }
  SUBCASE("has a page in which no text can end the script") {
    const auto result_of = [](const std::string&) { return expr::Value::text("marker</script>"); };
    const std::string page =
        to_html({.title = "marker</script>", .run = store->run(), .result_of = result_of}, archive);
    CHECK(contains(page, "marker"));
    CHECK(!contains(page, "marker</script>"));
  }
}
