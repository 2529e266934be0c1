"""Several tasks in one Slurm job: `pack` and `reuse`."""

from test_sizing import EAT


def jobs_of(project):
    return {attempt["job_id"] for task in project.tasks().values() for attempt in task["attempts"]}


def test_members_of_a_pack_keep_their_own_logs_outcomes_and_retries(slurm):
    slurm.workflow("""
        [steps.each]
        foreach = "i in range(12)"
        run = "echo from {{ i }}; note {{ i }}; [ {{ i }} != 1 ] || [ {{ task.attempt }} = 2 ]"
        pack = 4
        retries = 1
        time = 5
        mem = "(100 + i) * 1M"
        """)
    slurm.run()
    assert sorted(map(int, slurm.notes())) == sorted([*range(12), 1])
    assert slurm.outcomes("each/1") == ["error", "ok"]
    assert slurm.stint("logs", "each/6").stdout == "from 6\n"
    assert len(jobs_of(slurm)) == 4
    assert {"--array=0-2", "--time=20", "--mem=111M"} <= set(slurm.submissions("each")[0].split())


def test_a_member_killed_for_memory_costs_the_others_nothing(slurm):
    slurm.workflow(f"""
        [steps.each]
        foreach = "i in range(5)"
        run = '''note {{{{ i }}}}; [ {{{{ i }}}} != 2 ] || {EAT} 150 5'''
        pack = 5
        mem = 100
        """)
    slurm.run()
    assert sorted(slurm.notes()) == ["0", "1", "2", "2", "3", "4"]
    assert slurm.outcomes("each/2") == ["out_of_memory", "ok"]
    for other in (0, 1, 3, 4):
        assert [(a["outcome"], a["mem_mib"]) for a in slurm.tasks()[f"each/{other}"]["attempts"]] == [("ok", 100)]


def test_a_member_that_passes_its_own_time_is_stopped_and_given_more(slurm):
    slurm.workflow("""
        [steps.each]
        foreach = "i in range(3)"
        run = "note {{ i }}; [ {{ i }} != 0 ] || [ {{ task.attempt }} = 2 ] || sleep 600"
        pack = 3
        time = 1
        """)
    slurm.run()
    attempts = slurm.tasks()["each/0"]["attempts"]
    assert [(attempt["outcome"], attempt["time_min"]) for attempt in attempts] == [("timeout", 1), ("ok", 2)]
    assert sorted(slurm.notes()) == ["0", "0", "1", "2"]


def test_packs_are_cut_to_fit_the_partition(slurm):
    slurm.workflow('[steps.each]\nforeach = "i in range(5)"\nrun = "true"\npack = 5\ntime = "80min"')
    slurm.run()
    assert len(jobs_of(slurm)) == 2
    assert "--time=240" in slurm.submissions("each")[0].split()


def test_auto_packs_short_tasks_once_some_have_been_timed(slurm):
    slurm.workflow('[steps.each]\nforeach = "i in range(300)"\nrun = "note {{ i }}"\npack = "auto"')
    slurm.run()
    slurm.assert_each_ran_once(300)
    assert len(jobs_of(slurm)) < 40


def test_a_chain_reuses_its_job_unless_the_next_task_does_not_fit(slurm):
    slurm.workflow("""
        [defaults]
        reuse = true
        time = 10

        [steps.link]
        foreach = "i in range(6)"
        after = "link[i = i - 1]"
        run = "echo link {{ i }}; note {{ i }}"
        mem = "1G if i == 5 else 200M"
        """)
    slurm.run()
    slurm.assert_each_ran_once(6)
    assert slurm.stint("logs", "link/3").stdout == "link 3\n"
    assert slurm.attempt("link/5")["job_id"] != slurm.attempt("link/4")["job_id"]
    # On a busy machine, a job may give up waiting before it is handed its task.
    assert len(jobs_of(slurm)) < 5
    assert "--time=40" in slurm.submissions("link")[0].split()


def test_tasks_that_succeed_quietly_leave_no_files(slurm):
    slurm.workflow('[steps.each]\nforeach = "i in range(30)"\nrun = "echo {{ i }} > {{ task.result }}"')
    slurm.run()
    assert len([path for path in slurm.state.rglob("*") if not path.is_dir()]) < 12


def test_scancel_of_a_running_pack_cancels_all_of_it(slurm):
    slurm.workflow('[steps.each]\nforeach = "i in range(3)"\nrun = "note ran; hold"\npack = 3')
    run = slurm.start()
    slurm.wait_for_note("ran")
    slurm.cluster.command("scancel", slurm.wait_for_job("each/0"))
    run.wait(1)
    assert set(slurm.states().values()) == {"cancelled"}
    assert len(slurm.calls("sbatch")) == 1


def test_a_task_that_checkpoints_has_a_job_of_its_own_length(slurm):
    slurm.workflow('[steps.a]\nforeach = "i in range(2)"\nrun = "true"\nreuse = true\ntime = 5\nresume = 1')
    slurm.run()
    assert "--time=5" in slurm.submissions("a")[0].split()
