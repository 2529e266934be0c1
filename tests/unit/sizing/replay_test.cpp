#include "stint/sizing/replay.hpp"

#include <doctest/doctest.h>

#include "stint/base/error.hpp"
#include "stint/base/text.hpp"
#include "stint/data/read.hpp"

using namespace stint;
using namespace stint::sizing;

namespace {

constexpr double gibibyte = 1024.0 * 1024 * 1024;

std::vector<TraceRow> read(const std::string& text, std::string_view name) {
  return read_trace(data::parse(text, name, {.format = data::Format::tsv}), name);
}

std::string complaint(const std::string& text) {
  try {
    read(text, "t.csv");
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace

TEST_CASE("a CSV trace is read") {
  const auto rows =
      read("step,input_bytes,peak_rss_bytes,runtime_s,requested_bytes\n007,1,2,3.5,4\n", "t.csv");
  REQUIRE(rows.size() == 1);
  CHECK(rows[0].step == "007");
  CHECK(std::vector{rows[0].input, rows[0].peak, rows[0].seconds, rows[0].requested} ==
        std::vector{1.0, 2.0, 3.5, 4.0});
}

TEST_CASE("a Nextflow trace is read in either kind of units, without its failures") {
  const auto rows = read(
      "name\tstatus\trealtime\tpeak_rss\trchar\tmemory\n"
      "QC:ALIGN (a (1), b)\tCOMPLETED\t1h 3m 4s\t1.5 GB\t2 KB\t6 GB\n"
      "QC:ALIGN (c)\tFAILED\t2s\t1 GB\t0\t6 GB\n"
      "SORT\tCACHED\t250ms\t3 MB\t-\t-\n"
      "SORT\tCOMPLETED\t0ms\t-\t-\t-\n"
      "SORT (2)\tCOMPLETED\t1500\t4096\t77\t8192\n",
      "trace.txt");
  REQUIRE(rows.size() == 3);
  CHECK(rows[0].step == "QC:ALIGN");
  CHECK(std::vector{rows[0].input, rows[0].peak, rows[0].seconds, rows[0].requested} ==
        std::vector{2048.0, 1.5 * gibibyte, 3784.0, 6 * gibibyte});
  CHECK(rows[1].seconds == 0.25);
  CHECK(rows[1].requested == 0);
  CHECK(rows[2].step == "SORT");
  CHECK(rows[2].seconds == 1.5);
}

TEST_CASE("a Nextflow run costs the attempts that its trace lists, and no others") {
  const auto sheet = data::parse(
      "name\tstatus\texit\trealtime\tpeak_rss\tmemory\n"
      "A (1)\tFAILED\t137\t10s\t-\t100\n"
      "A (1)\tCOMPLETED\t0\t10s\t300\t200\n"
      "A (2)\tFAILED\t1\t1s\t-\t100\n",
      "t.tsv", {.header = true});
  const StepSummary total = summarize(read_trace(sheet, "t"), {300}, read_failures(sheet, "t")).total;
  CHECK(total.tasks == 1);
  CHECK(total.authors.killed == 1);
  CHECK(total.authors.wasted == 1100);
  CHECK(total.learned.killed == 0);
  CHECK(total.learned.wasted == 100);
}

TEST_CASE("a bad trace is refused with its place and cause") {
  const std::string header = "step,input_bytes,peak_rss_bytes,runtime_s\n";
  CHECK(complaint("") == "`t.csv` has no rows of tasks");
  CHECK(complaint("step,input_bytes\na,1\n") == "`t.csv` has no column `peak_rss_bytes`");
  CHECK(complaint("process,realtime\na,1\n") == "`t.csv` has no column `peak_rss`");
  CHECK(complaint(header + "a,1,2,3\na,1,-2,3\n") ==
        "`t.csv`, row 2: `peak_rss_bytes` is `-2`, which is not a size");
  CHECK(complaint(header + "a,1,2,\n") == "`t.csv`, row 1: `runtime_s` is empty");
  CHECK(contains(complaint("name,exit,peak_rss,realtime\na,137,5,5\n"), "no task that succeeded"));
}

TEST_CASE("a request depends only on earlier rows of its step") {
  std::vector<TraceRow> rows{
      {"a", 1, gibibyte, 60, 8 * gibibyte}, {"b", 1, gibibyte, 60, 0}, {"a", 1, gibibyte, 60, 8 * gibibyte}};
  const auto requests = first_requests(first_estimates(rows));
  CHECK(requests[0] == 8 * gibibyte);
  CHECK(requests[1] == default_guess);
  CHECK(requests[2] < 2 * gibibyte);
  rows[1].peak = rows[2].peak = 50 * gibibyte;
  rows[2].seconds = 1e6;
  CHECK(first_requests(first_estimates(rows)) == requests);
}

TEST_CASE("a summary charges for slack and for kills") {
  const ReplaySummary summary = summarize({{"a", 0, 300, 10, 400}, {"b", 0, 100, 10, 900}}, {100, 150});
  REQUIRE(summary.steps.size() == 2);
  CHECK(summary.steps[0].step == "b");
  CHECK(summary.steps[1].learned.wasted == 100 * 5 + 200 * 5 + 100 * 10);
  CHECK(summary.total.tasks == 2);
  CHECK(summary.total.learned.killed == 1);
  CHECK(summary.total.authors.killed == 0);
  CHECK(summary.total.authors.requested == 13000);
  CHECK(summary.total.authors.efficiency() == doctest::Approx(4.0 / 13));
}
