"""Tasks with a learned `mem` share their worker's memory, and are evicted when it runs short."""

import json

import pytest

# It takes 10M at a time, and runs its other arguments once it has them all.
GROW = """
import subprocess, sys, time
held = []
for _ in range(int(sys.argv[1]) // 10):
    held.append(b"x" * (10 << 20))
    time.sleep(0.05)
subprocess.run(sys.argv[2:], check=True)
"""


def test_the_pool_evicts_before_the_site_kills_and_never_a_task_with_a_plain_mem(slurm):
    slurm.write("grow.py", GROW)
    slurm.workflow("""
        [workers.small]
        cpus = 4
        mem = "700M"
        max = 1
        [defaults]
        workers = "small"
        [steps.plain]
        mem = "400M"
        run = "python3 -S grow.py 300 span plain hold"
        [steps.learned]
        mem = "learn(100M)"
        run = "hold learned; python3 -S grow.py 400 note grown {{ task.attempt }}"
    """)
    run = slurm.start()
    slurm.wait_for_note("+plain")
    slurm.release("learned")
    slurm.wait_for_task("learned", lambda task: task["attempts"] and task["attempts"][0]["outcome"])
    slurm.release()
    run.wait().mentions("evicted")
    evicted, again = slurm.tasks()["learned"]["attempts"]
    assert (evicted["outcome"], again["outcome"], slurm.outcomes("plain")) == ("evicted", "ok", ["ok"])
    assert again["mem_mib"] > evicted["peak_mib"] > evicted["mem_mib"]
    assert "grown 1" in slurm.notes()
    assert len(slurm.calls("sbatch")) == 1


@pytest.mark.parametrize(("ceiling", "outcomes"), [("", ["ok"]), ('max_mem = "120M"', ["out_of_memory"])])
def test_a_pooled_task_may_pass_its_request_but_not_its_max_mem(slurm, ceiling, outcomes):
    slurm.write("grow.py", GROW)
    slurm.workflow(f"""
        workers.roomy.mem = "1G"
        [steps.learned]
        workers = "roomy"
        mem = "learn(50M)"
        {ceiling}
        run = "python3 -S grow.py 200 sleep 1"
    """)
    slurm.run(status=1 if ceiling else 0)
    assert slurm.outcomes("learned") == outcomes


def test_a_task_is_not_stopped_for_the_moment_in_which_it_starts_a_program(slurm):
    slurm.write(
        "starts.py",
        "import subprocess, time\nheld = b'x' * (200 << 20)\nfor _ in range(30):\n"
        "    subprocess.run('true', preexec_fn=lambda: time.sleep(0.03))",
    )
    slurm.workflow("""
        workers.roomy.mem = "1G"
        [steps.starts]
        workers = "roomy"
        mem = "300M"
        run = "python3 -S starts.py"
    """)
    slurm.run()
    assert slurm.outcomes("starts") == ["ok"]


def test_a_page_that_processes_share_counts_once(private_slurm):
    slurm = private_slurm("JobAcctGatherParams=UsePss")
    slurm.write(
        "forks.py",
        "import os\nheld = b'x' * (100 << 20)\nfor _ in range(3):\n    os.fork()\nos.system('span fork hold')",
    )
    slurm.workflow("""
        workers.small = { cpus = 2, mem = "500M" }
        [steps.forks]
        foreach = "i in range(2)"
        workers = "small"
        mem = "learn(200M)"
        run = "python3 -S forks.py; sleep 1"
    """)
    run = slurm.start()
    slurm.wait_for_note("+fork", 16)
    slurm.wait_for_polls(1)
    slurm.release()
    run.wait()
    assert slurm.outcomes("forks/0") + slurm.outcomes("forks/1") == ["ok", "ok"]


def test_replay_adds_the_cost_in_a_pool(local):
    rows = "".join(f"a,1,{(1000 + 400 * (n * 7 % 5)) << 20},60,{4 << 30}\n" for n in range(300))
    local.write("trace.csv", "step,input_bytes,peak_rss_bytes,runtime_s,requested_bytes\n" + rows)
    total = json.loads(local.stint("replay", "trace.csv", "--pool", "64G", "--json").stdout)["total"]
    assert total["pooled"]["used_gib_h"] == pytest.approx(total["learned"]["used_gib_h"])
    assert total["learned"]["efficiency"] + 0.1 < total["pooled"]["efficiency"] < 1
    local.stint("replay", "trace.csv", "--pool", "64G").mentions("pooled", "evicted")
    local.stint("replay", "trace.csv", "--pool", "1G", status=2).mentions("does not fit")
    local.stint("replay", "trace.csv", "--pool", "lots", status=2).mentions("--pool", "size")
