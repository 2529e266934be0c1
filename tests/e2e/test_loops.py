"""Loops, matching, gathers, skips and failures."""

import json


def test_each_dataset_advances_by_itself(slurm):
    slurm.workflow("""
        [params]
        datasets = [
          { name = "slow", operations = ["a", "b", "c", "d"] },
          { name = "cats", operations = ["a", "b"] },
          { name = "dogs", operations = ["b", "c", "d"] },
        ]

        [steps.prepare]
        foreach = "dataset in params.datasets"
        run = "hold {{ dataset.name }}; echo {{ dataset.name }} > {{ task.result }}"

        [steps.apply]
        foreach = ["dataset in params.datasets", "operation in dataset.operations"]
        run = "note {{ prepare.value }}/{{ operation }}"
    """)
    slurm.release("cats")
    slurm.release("dogs")
    run = slurm.start()
    slurm.wait_until(lambda: len(slurm.notes()) >= 5)
    assert slurm.new_notes() == ["cats/a", "cats/b", "dogs/b", "dogs/c", "dogs/d"]
    slurm.release("slow")
    run.wait()
    assert slurm.new_notes() == ["slow/a", "slow/b", "slow/c", "slow/d"]
    assert {task for task in slurm.tasks() if task.startswith("apply/")} == {f"apply/{n}" for n in slurm.notes()}


def test_each_branch_expands_from_its_own_result(local):
    local.workflow("""
        [steps.scan]
        foreach = "n in [2, 0, 1]"
        run = '''python3 -c 'print(list(range({{ n }})))' > {{ task.result }}'''

        [steps.piece]
        foreach = ["n in [2, 0, 1]", "part in scan.value"]
        run = "echo {{ n * 10 + part }} > {{ task.result }}"

        [steps.branch]
        foreach = "n in [2, 0, 1]"
        run = "note {{ n }}: {{ piece.value }}"

        [steps.all]
        run = "note all: {{ piece.value }}"
    """)
    assert local.rerun() == ["0:", "1: 10", "2: 20 21", "all: 20 21 10"]


def test_a_glob_looks_once_the_steps_in_after_are_done(local):
    local.workflow("""
        [steps.unpack]
        run = "mkdir in; touch in/b.txt in/a.txt in/c.other"

        [steps.each]
        after = "unpack"
        foreach = "file in glob('in/*.txt') by stem(file)"
        run = "note {{ task.id }} {{ file }}"
    """)
    assert local.rerun() == ["each/a in/a.txt", "each/b in/b.txt"]


def test_an_empty_loop_and_a_step_without_a_script_submit_nothing(slurm):
    slurm.workflow("""
        [steps.none]
        foreach = "i in []"
        run = "note none"

        [steps.values]
        let = { count = "len(none)" }

        [steps.gather]
        local = true
        run = "note {{ values.count }}"
    """)
    assert slurm.rerun() == ["0"]
    assert slurm.calls("sbatch") == []


def test_a_skip_spreads_to_users_of_its_value_and_no_further(local):
    local.workflow("""
        [steps.maybe]
        foreach = "i in range(2)"
        when = "i == 1"
        run = "echo 5 > {{ task.result }}"

        [steps.user]
        foreach = "i in range(2)"
        run = "note user {{ i }} {{ maybe.value }}"

        [steps.fallback]
        foreach = "i in range(2)"
        run = "note fallback {{ i }} {{ maybe.value ?? 9 }}"

        [steps.ordered]
        after = "maybe[i = 0]"
        run = "note ordered"

        [steps.gather]
        run = "note gather {{ maybe.value }}"
    """)
    assert local.rerun() == ["fallback 0 9", "fallback 1 5", "gather 5", "ordered", "user 1 5"]
    assert {task for task, state in local.states().items() if state == "skipped"} == {"maybe/0", "user/0"}


def test_a_step_repeats_until_it_converges(local):
    local.workflow("""
        [steps.fit]
        foreach = "i in range(10)"
        when = "i == 0 or fit[i = i - 1].value > 1"
        run = "note {{ i }}; echo {{ (fit[i = i - 1].value ?? 16) / 2 }} > {{ task.result }}"
    """)
    assert local.rerun() == ["0", "1", "2", "3"]


def test_selectors_group_and_pair(local):
    local.write("sheet.csv", "sample,lane\nt,1\nn,2\nt,3\n")
    local.workflow("""
        [steps.align]
        foreach = "row in read('sheet.csv') by row.lane"
        run = "echo {{ row.lane }} > {{ task.result }}"

        [steps.merge]
        foreach = "sample in ['t', 'n']"
        let = { total = "sum(align[row.sample = sample].value)" }

        [steps.pair]
        run = "note {{ merge[sample = 't'].total }} {{ merge[sample = 'n'].total }} {{ len(align[]) }}"
    """)
    assert local.rerun() == ["4 2 3"]


def test_two_large_steps_are_joined(local):
    local.workflow("""
        [steps.left]
        foreach = "i in range(100000)"
        let = { double = "i * 2" }

        [steps.right]
        foreach = "i in range(100000)"
        let = { rest = "left.double - i" }

        [steps.total]
        run = "note {{ sum(right.rest) }}"
    """)
    assert local.rerun() == [str(sum(range(100000)))]


def test_a_gather_over_50000_paths_fits_no_command_line_and_works(slurm):
    paths = [f"a/rather/long/folder/name/that/fills/the/command/line/chunk-{i}.dat" for i in range(50000)]
    slurm.write("paths.json", json.dumps(paths))
    slurm.workflow(r"""
        [let]
        paths = "read('paths.json')"

        [steps.gather]
        run = '''
        printf '%s\n' {{ paths }} > words
        cp {{ list_file(paths) }} lines
        cp {{ json_file(paths) }} json
        '''
    """)
    slurm.run()
    assert slurm.read("words").split() == slurm.read("lines").split() == json.loads(slurm.read("json")) == paths


def test_a_gather_declares_100000_inputs(slurm):
    folder = slurm.write("in/0", "").parent
    for i in range(1, 100000):
        (folder / str(i)).touch()
    slurm.workflow("""
        [steps.gather]
        inputs = { files = "{{ glob('in/*') }}" }
        run = "note $(wc -l < {{ list_file(inputs.files) }})"
    """)
    assert slurm.rerun() == ["100000"]
    assert len(slurm.submissions("gather")[0]) < 4000


def test_two_tasks_with_one_id_are_refused(local):
    local.workflow("""
        [params]
        rows = [{ name = "twin", age = 31 }, { name = "twin", age = 47 }]

        [steps.greet]
        foreach = "row in params.rows"
        run = "note ran"
    """)
    local.run(status=(1, 2)).mentions("greet/twin", "31", "47")
    assert local.notes() == []


def test_run_with_a_task_does_only_what_that_task_needs(local):
    local.workflow("""
        [steps.prepare]
        foreach = "pet in ['cat', 'cats', 'dog']"
        run = "note {{ task.id }}"

        [steps.train]
        foreach = ["pet in ['cat', 'cats', 'dog']", "model in ['a', 'b']"]
        after = "prepare"
        run = "note {{ task.id }}"
    """)
    assert local.rerun("train/cat") == ["prepare/cat", "train/cat/a", "train/cat/b"]
    assert local.rerun("train/dog/b") == ["prepare/dog", "train/dog/b"]


def test_retries_give_a_failing_script_more_attempts(project):
    project.workflow("""
        [steps.third_time]
        retries = 2
        mem = "task.attempt * 100M"
        run = "[ {{ task.attempt }} = 3 ]"

        [steps.never]
        retries = 1
        run = "false"
    """)
    project.run(status=1)
    assert project.outcomes("never") == ["error", "error"]
    attempts = project.tasks()["third_time"]["attempts"]
    assert [(a["outcome"], a["mem_mib"]) for a in attempts] == [("error", 100), ("error", 200), ("ok", 300)]


TOLERANT = """
    [params]
    bad = [1]

    [steps.work]
    foreach = "i in range(4)"
    max_failures = 1
    run = "{{ 'false' if i in params.bad else 'true' }}; echo {{ i }} > {{ task.result }}"

    [steps.gather]
    run = "note {{ work.value }}"
"""


def test_failures_within_max_failures_count_as_skipped(local):
    local.workflow(TOLERANT)
    local.run().mentions("work/1")
    assert local.notes() == ["0 2 3"]


def test_failures_past_max_failures_fail_the_run(local):
    local.workflow(TOLERANT)
    assert local.rerun("--set", "bad=[1, 2]", status=1) == []


def test_fail_fast_submits_no_more_and_lets_running_jobs_end(slurm):
    slurm.workflow("""
        [steps.bad]
        run = "hold bad; false"

        [steps.slow]
        run = "note slow; hold"

        [steps.next]
        after = "slow"
        run = "note next"
    """)
    run = slurm.start("--fail-fast")
    slurm.wait_for_note("slow")
    slurm.release("bad")
    slurm.wait_for_state("bad", "failed")
    slurm.release()
    run.wait(1)
    assert slurm.states() == {"bad": "failed", "slow": "done", "next": "waiting"}


def test_continue_keeps_failed_tasks_failed(local):
    local.workflow('[steps.bad]\nrun = "note bad; false"\n[steps.slow]\nrun = "hold gate"')
    first = local.start()
    local.wait_for_state("bad", "failed")
    first.kill()
    local.release()
    assert local.rerun("--continue", status=1) == []
    assert local.rerun("--once", "--continue", status=1) == []
    assert local.rerun(status=1) == ["bad"]
