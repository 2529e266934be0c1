#include "job/memory_gauge.hpp"
#include "support/job_site.hpp"

using namespace stint;
using namespace stint::testing;

constexpr std::int64_t mib = 1 << 20;

TEST_CASE_FIXTURE(JobSite, "in a job's cgroup, the peak is what the kernel cannot take back") {
  const std::vector<job::ProcessStatus> forks(20, {.resident_bytes = 1000});
  write("v2/job_7/memory.stat", "anon 1000\nfile 90000\nshmem 500\nanon_thp 1000\npagetables 20\n");
  write("v1/memory/job_7/memory.stat", "rss 1\ntotal_cache 90000\ntotal_rss 1000\ntotal_shmem 520\n");
  for (const job::Cgroups& cgroups : {job::Cgroups("0::/job_7/step_batch/user/task_0\n", path("v2")),
                                      job::Cgroups("4:memory:/job_7/step_batch\n", path("v1"))}) {
    job::MemoryGauge gauge(cgroups, false);
    gauge.sample(forks);
    CHECK(gauge.peak_bytes() == 1520);
    CHECK(gauge.covers_steps());
  }
  job::MemoryGauge stricter(job::Cgroups("0::/job_7/step_batch\n", path("v2")), true);
  stricter.sample(forks);
  CHECK(stricter.peak_bytes() == 20000);
  CHECK_FALSE(job::Cgroups("0::/job_7\n", path("v2")).batch_job_memory_bytes());
}

TEST_CASE_FIXTURE(JobSite, "pages that forks share count once, unless the site sums resident sets") {
  const protocol::TaskSpec forks =
      task("printf -v table %20000000s; for i in {1..9}; do { sleep 2; :; } & done; wait");
  CHECK(run(forks).measurement.peak_bytes < 100 * mib);
  CHECK(ended.back().measurement.peak_bytes > 19 * mib);
  environment.emplace_back("STINT_MEMORY_COUNT=resident");
  CHECK(run(forks).measurement.peak_bytes > 150 * mib);
}

TEST_CASE_FIXTURE(JobSite, "a task fails for memory if Slurm says so of one of its steps") {
  const auto kind = [&](const std::string& words, const std::string& ending) {
    return run(task("cp /bin/sleep srun; ./srun 0.5; echo '" + words + "'; " + ending)).kind;
  };
  using Kind = protocol::Ended::Kind;
  const std::string killed = "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=9.0.";
  CHECK(kind(killed, "exit 1") == Kind::out_of_memory);
  CHECK(kind(killed, "true") == Kind::ok);
  CHECK(kind("error: exceeded memory limit of the cache", "exit 1") == Kind::error);
}
