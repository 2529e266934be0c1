// How a job meets its site: the batch script, the environment, cgroups, modules, conda and containers.
#include "stint/job/cgroup.hpp"
#include "stint/job/install.hpp"
#include "support/job_site.hpp"

using namespace stint;
using namespace stint::protocol;
using namespace stint::testing;
using Kind = Ended::Kind;

namespace {

struct Site : JobSite {
  /// Only the given programs, and what a test puts in `bin`.
  void limit_path_to(const std::vector<std::string>& programs) {
    make_folders(path("bin"));
    for (const std::string& name : programs) race_for_link(path("bin/" + name), *find_program(name));
    environment = {"PATH=" + path("bin")};
  }

  int run_batch_script(const job::Program& program, Token token) {
    const Descriptor output = open_file(path("output"), O_WRONLY | O_CREAT);
    return finish(
        job::spawn({{program.batch_script, program.binary, layout.root(), token.text()}, environment},
                   output.get(), job::Tie::detached));
  }
};

}  // namespace

TEST_CASE_FIXTURE(Site, "the batch script runs its element with the installed copy") {
  job::Program program = job::install(layout);
  const auto stamp = stamp_of(program.binary);
  CHECK(stamp_of(job::install(layout).binary) == stamp);
  const Token token{5};
  spool.open({token, settings, {{task("echo 0 >>ran")}, {task("echo 1 >>ran")}}});
  CHECK(run_batch_script(program, token) == 0);
  CHECK(read("ran") == "0\n");

  environment.emplace_back("SLURM_ARRAY_TASK_ID=1");
  const std::string native = std::exchange(program.binary, layout.programs() + "/stint-00.vax");
  const std::string variable = "STINT_JOB_BINARY_" + native.substr(native.rfind('.') + 1);
  CHECK(run_batch_script(program, token) == 126);
  CHECK(contains(read("output"), variable));
  environment.push_back(variable + "=" + native);
  CHECK(run_batch_script(program, token) == 0);
  CHECK(read("ran") == "0\n1\n");
}

TEST_CASE("tasks do not inherit an outer job's variables") {
  const auto passes = [](const char* name) {
    const auto before = environment_variable(name);
    ::setenv(name, "value", 1);
    const std::string all = "\n" + join(task_environment(), "\n");
    before ? ::setenv(name, before->c_str(), 1) : ::unsetenv(name);
    return contains(all, "\n" + std::string(name) + "=value");
  };
  ::unsetenv("SLURM_JOB_ID");
  ::unsetenv("SLURM_JOBID");
  for (const char* name : {"SLURM_CONF", "TMPDIR", "CUDA_VISIBLE_DEVICES", "PMIX_MCA_gds"})
    CHECK(passes(name));
  ::setenv("SLURM_JOB_ID", "1", 1);
  for (const char* name : {"SLURM_MEM_PER_CPU", "SRUN_DEBUG", "PMI_RANK", "TMPDIR", "CUDA_VISIBLE_DEVICES"}) {
    CHECK_FALSE(passes(name));
  }
  CHECK(passes("SLURM_CONF"));
  ::unsetenv("SLURM_JOB_ID");
}

TEST_CASE_FIXTURE(Site, "cgroups of both versions give limits and a job's own memory kills") {
  write("v1/memory/slurm/job_7/step_batch/memory.oom_control",
        "oom_kill_disable 1\nunder_oom 0\noom_kill 2\n");
  write("v1/memory/slurm/job_7/memory.limit_in_bytes", "4096\n");
  write("v1/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("v1/cpu/cpu.cfs_quota_us", "-1\n");
  write("v1/cpu/cpu.cfs_period_us", "100000\n");
  const job::Cgroups first("4:memory:/slurm/job_7/step_batch\n2:cpu,cpuacct:/\n0::/\n", path("v1"));
  CHECK(first.batch_job_oom_kills() == 2);
  CHECK(first.memory_limit_bytes() == 4096);
  CHECK_FALSE(first.cpu_limit());

  write("v2/job_7/memory.events", "oom 9\noom_kill 3\noom_group_kill 0\n");
  write("v2/job_7/memory.max", "max\n");
  write("v2/job_7/cpu.max", "150000 100000\n");
  const job::Cgroups second("0::/job_7/step_batch/user/task_0\n", path("v2"));
  CHECK(second.batch_job_oom_kills() == 3);
  CHECK_FALSE(second.memory_limit_bytes());
  CHECK(second.cpu_limit() == 1.5);

  write("v2/slurmd.service/memory.events", "oom_kill 5\n");
  CHECK(job::Cgroups("0::/slurmd.service\n", path("v2")).batch_job_oom_kills() == 0);
}

TEST_CASE_FIXTURE(Site, "a missing tool is named") {
  limit_path_to({"bash"});
  const Ended record = run({.script = ": >ran", .conda = "$(: >ran)"});
  CHECK(record.cause == "cannot activate `$(: >ran)`: conda, mamba and micromamba are not on PATH");
  CHECK_FALSE(record.exit_status);
  CHECK(contains(run({.script = ": >ran", .container = "a.sif"}).cause, "neither apptainer nor singularity"));
  CHECK(contains(run({.script = ": >ran", .modules = {"--help"}}).cause, "names the module `--help`"));
  CHECK_FALSE(has("ran"));
}

TEST_CASE_FIXTURE(Site, "modules, container and conda nest in that order") {
  limit_path_to({"bash"});
  write("modules/init/bash", "module() { echo \"$UNSET$*\" >>calls; }");
  write("bin/singularity",
        "#!/bin/sh\nwhile [ \"$1\" != a.sif ]; do printf '[%s]' \"$1\"; shift; done >>calls; shift; exec "
        "\"$@\"",
        0777);
  write("bin/conda", "#!/bin/sh\necho \"$*\" >>calls; echo 'export ACTIVE=yes$UNSET'", 0777);
  write("a.sif", "");
  environment.insert(environment.end(),
                     {"MODULESHOME=" + path("modules"), "SLURM_JOB_ID=1", "SLURM_JOB_GPUS=0"});
  const Ended record = run(
      {.script = "echo $ACTIVE >>calls", .modules = {"gcc/12", "a; b"}, .conda = "ml", .container = "a.sif"});
  CHECK(record.kind == Kind::ok);
  CHECK(read("calls").starts_with("load gcc/12\nload a; b\n[exec][--bind][" + folder + "][--bind]["));
  CHECK(read("calls").ends_with("[--nv][--pwd][" + folder + "]shell.posix activate ml\nyes\n"));
}

TEST_CASE_FIXTURE(Site, "real environment modules load" *
                            doctest::skip(is_gone("/usr/share/modules/init/bash") &&
                                          is_gone("/usr/share/lmod/lmod/init/bash"))) {
  const ScratchFolder modules;
  write(modules / "tool/1.0", "#%Module\nsetenv TOOL_HOME /opt/tool\n");
  TaskSpec member{
      .script = "echo $TOOL_HOME >out", .env = {{"MODULEPATH", modules.path()}}, .modules = {"tool/1.0"}};
  CHECK(run(member).kind == Kind::ok);
  CHECK(read("out") == "/opt/tool\n");
  member.modules = {"$(touch ran)"};
  CHECK(run(member).cause == "cannot load the module `$(touch ran)`");
  CHECK_FALSE(has("ran"));
}

TEST_CASE_FIXTURE(Site, "real micromamba activates by name and by prefix" *
                            doctest::skip(!find_program("micromamba"))) {
  const ScratchFolder root;
  write(root / "envs/ml/conda-meta/history", "");
  write(root / "envs/ml/etc/conda/activate.d/hook.sh", "export HOOKED=yes$UNSET\n");
  TaskSpec member{.script = "echo $HOOKED $CONDA_PREFIX >out", .env = {{"MAMBA_ROOT_PREFIX", root.path()}}};
  for (const std::string& name : {std::string("ml"), root / "envs/ml"}) {
    member.conda = name;
    CHECK(run(member).kind == Kind::ok);
    CHECK(read("out") == "yes " + root / "envs/ml\n");
  }
  member.conda = "absent";
  CHECK(run(member).cause == "cannot activate the conda environment `absent`");
}
