// How a job meets its site: the batch script, the environment, cgroups, modules, conda and containers.
#include <sys/stat.h>

#include "job/launcher.hpp"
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
  job::Program program = job::program_in(layout);
  job::install(program);
  const auto stamp = stamp_of(program.binary);
  job::install(job::program_in(layout));
  CHECK(stamp_of(program.binary) == stamp);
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

TEST_CASE_FIXTURE(
    Site, "the batch script passes on exported functions, and runs a copy that cannot be run in place") {
  const job::Program program = job::program_in(layout);
  job::install(program);
  ::chmod(program.binary.c_str(), 0644);
  environment.emplace_back("BASH_FUNC_tool%%=() { echo ready; }");
  CHECK(run_batch_script(program, open({task("tool >out")}).token) == 0);
  CHECK(read("out") == "ready\n");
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
  for (const char* name : {"SLURM_CONF", "TMPDIR", "CUDA_VISIBLE_DEVICES", "PMIX_MCA_gds", "SLURM_CPU_BIND"})
    CHECK(passes(name));
  CHECK_FALSE(passes("SLURM_ARRAY_TASK_ID"));
  ::setenv("SLURM_JOB_ID", "1", 1);
  for (const char* name : {"SLURM_MEM_PER_CPU", "SRUN_DEBUG", "PMI_RANK", "TMPDIR", "CUDA_VISIBLE_DEVICES"}) {
    CHECK_FALSE(passes(name));
  }
  CHECK(passes("SLURM_CONF"));
  CHECK(passes("SLURM_SACK_SOCKET"));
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
  CHECK(read("calls").starts_with("load gcc/12\nload a; b\n[exec][--bind]["));
  CHECK(contains(read("calls"), "[--bind][" + folder + "]"));
  const std::string option = job::gpu_option("/dev") == "--rocm" ? "[--rocm]" : "[--nv]";
  CHECK(read("calls").ends_with(option + "[--pwd][" + folder + "]shell.posix activate ml\nyes\n"));
}

TEST_CASE_FIXTURE(Site, "the container's option follows the make of the GPUs") {
  CHECK(job::gpu_option(path("dev")).empty());
  write("dev/kfd", "");
  CHECK(job::gpu_option(path("dev")) == "--rocm");
  write("dev/nvidiactl", "");
  CHECK(job::gpu_option(path("dev")) == "--nv");
}

TEST_CASE_FIXTURE(Site, "a container gets the task's variables, and its own conda") {
  limit_path_to({"bash"});
  // Like Apptainer, it needs a helper on PATH, replaces two variables and passes the rest on.
  write("bin/squashfuse", "#!/bin/sh\n", 0777);
  write("bin/apptainer",
        "#!/bin/sh\nsquashfuse || exit\nwhile [ \"$1\" != a.sif ]; do shift; done; shift\n"
        "PATH=$IMAGE/bin:/usr/bin:/bin LD_LIBRARY_PATH=/image exec \"$@\"",
        0777);
  write("a.sif", "");
  write("host/bin/conda", "#!/bin/sh\necho ACTIVE=host", 0777);
  write("image/bin/conda", "#!/bin/sh\necho \"ACTIVE=${3##*/image/}\"", 0777);
  write("image/envs/ml/conda-meta/history", "");
  environment.insert(environment.end(), {"IMAGE=" + path("image"), "CONDA_EXE=" + path("host/bin/conda")});
  run({.script = R"(echo "$PATH $LD_LIBRARY_PATH" >out)",
       .env = {{"PATH", "/opt/tool"}, {"LD_LIBRARY_PATH", "/a $b"}},
       .container = "a.sif"});
  CHECK(read("out") == "/opt/tool /a $b\n");
  run({.script = "echo $ACTIVE >out", .conda = "ml", .container = "a.sif"});
  CHECK(read("out") == "envs/ml\n");
}

TEST_CASE_FIXTURE(Site,
                  "what a module does to its shell holds for the script, whose lines keep their numbers") {
  write("modules/init/bash", "module() { tool() { echo \"tool $*\"; }; umask 027; }");
  write("profile", "[ -z \"$PS1\" ] && return");
  environment = {"PATH=/usr/bin:/bin", "MODULESHOME=" + path("modules"), "BASH_ENV=" + path("profile")};
  const Ended record = run({.script = "tool $LINENO $#\numask\nfalse\necho on", .modules = {"tool"}});
  CHECK(log(record.job) == "tool 1 0\n0027\n");
  CHECK(log(run(task("echo $NEVER_SET")).job).ends_with("line 1: NEVER_SET: unbound variable\n"));
}

TEST_CASE_FIXTURE(Site, "a conda environment comes before modules, whatever the user's shell has active") {
  limit_path_to({"bash"});
  write("modules/init/bash", "module() { PATH=/module/bin:$PATH; }");
  // Like conda, it puts the new environment where the old one is.
  write("bin/conda", "#!/bin/bash\necho \"PATH=\\\"${PATH/$CONDA_PREFIX//$3}\\\"\"", 0777);
  environment = {"PATH=" + path("bin") + ":/base/bin", "CONDA_PREFIX=/base",
                 "MODULESHOME=" + path("modules")};
  run({.script = "echo \"$PATH\" >out", .modules = {"python"}, .conda = "ml"});
  CHECK(read("out") == "/ml/bin:/module/bin:" + path("bin") + "\n");
}

TEST_CASE_FIXTURE(Site, "a job asks conda once for the tasks that share their surroundings") {
  limit_path_to({"bash"});
  write("bin/conda", "#!/bin/sh\necho \"ask $3\" >>calls; echo \"echo hook $3$V >>calls\"", 0777);
  const TaskSpec same{.script = ":", .conda = "a"};
  finish(start(open({same,
                     task(":"),
                     same,
                     {.script = ":", .env = {{"V", "!"}}, .conda = "a"},
                     {.script = ":", .conda = "b"}})));
  CHECK(read("calls") == "ask a\nhook a\nhook a\nask a\nhook a!\nask b\nhook b\n");
}

TEST_CASE_FIXTURE(Site, "a task's TMPDIR is short, private, and right in the site's") {
  make_folders(path("tmp"));
  environment = {"PATH=/usr/bin:/bin", "TMPDIR=" + path("tmp")};
  finish(start(
      open({task(R"(rmdir "$TMPDIR")"), task(R"(stat -c %a "$TMPDIR" >mode; printf %s "$TMPDIR" >out)")})));
  CHECK(parent_of(read("out")) == path("tmp"));
  CHECK(name_of(read("out")).size() <= 12);
  CHECK(read("mode") == "700\n");
  CHECK(list_folder(path("tmp")).empty());
}

TEST_CASE("tasks get threads for the CPUs that Slurm granted, and none of the job's own business") {
  const auto threads = [](std::vector<std::string> entries) {
    entries.insert(entries.end(), {"SLURM_JOB_ID=1", "SLURM_CPUS_ON_NODE=16", "OMP_NUM_THREADS=99"});
    return job::variables_for_tasks(job::Variables(entries)).get("OMP_NUM_THREADS");
  };
  CHECK(threads({"SLURM_TASKS_PER_NODE=16"}) == "16");
  CHECK(threads({"SLURM_CPUS_PER_TASK=2"}) == "2");
  CHECK(threads({"SLURM_NTASKS=9", "SLURM_TASKS_PER_NODE=4(x2),1"}) == "4");

  const job::Variables task = job::variables_for_tasks(
      job::Variables({"SLURM_JOB_ID=1", "SLURM_ARRAY_TASK_ID=3", "SLURM_JWT=secret", "PYTHONUNBUFFERED="}));
  CHECK_FALSE(task.get("SLURM_ARRAY_TASK_ID"));
  CHECK_FALSE(task.get("SLURM_JWT"));
  CHECK(task.get("PYTHONUNBUFFERED") == "");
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
