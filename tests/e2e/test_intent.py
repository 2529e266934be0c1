"""What the user plainly meant is done, or refused with the reason."""

import json

import pytest


def script(local, text, keys=""):
    local.workflow(f"[steps.a]\nforeach = \"sample in ['liver']\"\n{keys}\nrun = '''\n{text}\n'''\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("echo {sample}", [":5:6", "{{ sample }}"]),
        ('echo ${sample:-} "{sample}.txt"', [":5:19", "{{ sample }}"]),
        ("cat <<EOF\n{sample}\nEOF", ["{{ sample }}"]),
        ("tool -t {threads}", ["{{ task.cpus }}"]),
        ("echo '{wildcards.sample}'", ["{{ sample }}"]),
        ("#!/bin/bash\n#SBATCH --mem=4G\ntrue", [":6:1", "#SBATCH --mem=4G", "sbatch_args"]),
        ("set -x\n  #PBS -l mem=4gb", ["#PBS"]),
        ("#!/usr/bin/env python3\nprint(1)", [":5:1", "python3 - <<'EOF'"]),
        ("#!/bin/bash -l\ntrue", ["/etc/profile"]),
    ],
)
def test_a_habit_from_another_tool_is_refused(local, text, words):
    script(local, text)
    local.stint("check", status=2).mentions(*words)


@pytest.mark.parametrize(
    "text",
    [
        "jq '{sample}' a.json  # not {sample}",
        """sample=1; echo ${sample} \\{sample} {sample,b} {other} {{ '{sample}' }}""",
        "cat <<'EOF'\n{sample}\nEOF",
        """python3 -c "sample = 1; print(f'{sample}')" """,
        "#!/usr/bin/env bash\n##SBATCH --mem=1\n#SBATCH lines went to the keys\ntrue",
        "#!/bin/bash -euo pipefail\ntrue",
        "cat >job.sh <<EOF\n#!/bin/zsh\n#SBATCH --mem=4G\nEOF",
    ],
)
def test_what_only_looks_like_one_is_fine(local, text):
    script(local, text)
    assert "warning" not in local.stint("check").output


def test_single_braces_in_a_path_are_refused(local):
    script(local, "true", 'outputs = "{sample}.txt"')
    local.stint("check", status=2).mentions("single braces", "{{ sample }}")


SHEET = "id,kind\ns1,tumour\ns2,normal\n"
ALIGN = """[steps.align]\nforeach = "row in read('samples.csv')"\nrun = "echo reads=5 > {{ task.result }}"\n"""


def test_a_literal_that_no_task_has_is_an_error(local):
    local.write("samples.csv", SHEET)
    local.workflow(ALIGN + """[steps.total]\nrun = "note {{ sum(align[row.kind = 'tumor'].reads) }}"\n""")
    local.stint("check", status=2).mentions('row.kind = "tumor"', "did you mean `tumour`")
    local.run(status=1)
    assert local.notes() == []
    local.write("samples.csv", "id,kind\n")
    assert local.rerun() == ["0"]


@pytest.mark.parametrize(
    "empty",
    ["align[row.kind = 'tumor'] ?? []", "align[row.kind = 'normal', row.id = 's1']", "align[row.id = 's' + '3']"],
)
def test_a_selector_may_still_give_no_tasks(local, empty):
    local.write("samples.csv", SHEET)
    local.workflow(ALIGN + f"""[steps.n]\nafter = "align[row.id = 'x']"\nrun = "note {{{{ len({empty}) }}}}"\n""")
    assert local.rerun() == ["0"]


def test_a_literal_whose_own_loop_is_empty_gives_no_tasks(local):
    local.workflow("""
        [steps.part]
        foreach = ["n in [0, 1]", "i in range(n)"]
        run = "true"
        [steps.count]
        run = "note {{ len(part[n = 0]) }}"
    """)
    assert local.rerun() == ["0"]


@pytest.mark.parametrize("loop", ["r in read('samples.csv')", "name in ['s2']"])
def test_loops_over_the_same_values_under_two_names_are_refused(local, loop):
    local.write("samples.csv", SHEET)
    local.workflow(ALIGN + f'[steps.call]\nforeach = "{loop}"\nrun = "note {{{{ align.reads }}}}"\n')
    local.stint("check", status=2).mentions("`call`", "align[row = ", "align[]")
    local.run(status=(1, 2))
    assert local.notes() == []
    local.edit("align.reads", "align[].reads")
    assert set(local.rerun()) == {"5 5"}


def test_a_loop_over_other_values_gets_every_task(local):
    local.write("samples.csv", SHEET)
    local.workflow(ALIGN + """[steps.call]\nforeach = "chrom in ['X']"\nrun = "note {{ align.reads }}"\n""")
    assert "warning" not in local.run().output
    assert local.notes() == ["5 5"]


@pytest.mark.parametrize(
    ("key", "result", "word"),
    [
        ('mem = "plan.mem"', "mem=0.5", "* 1G"),
        ('mem = "plan.mem_gb"', "mem_gb=16", "* 1G"),
        ('time = "plan.hours"', "hours=2", "* 1h"),
        ('mem = "plan.mem"', "mem=0", "--mem=0"),
    ],
)
def test_a_number_that_is_surely_in_another_unit_is_refused(local, key, result, word):
    local.workflow(f'[steps.plan]\nrun = "echo {result} > $STINT_RESULT"\n[steps.use]\n{key}\nrun = "note ran"\n')
    local.run(status=1).mentions(word)
    assert local.notes() == []


@pytest.mark.parametrize(("gres", "count", "sent"), [("gpu", 1, "gpu:1"), ("nic:1,gpu:a100:2", 2, "gpu:a100:2,nic:1")])
def test_gpus_in_gres_count_as_gpus(slurm, gres, count, sent):
    script(slurm, "true", f'gres = "{gres}"')
    slurm.stint("plan", "-v").mentions(f"--gres={sent}")
    slurm.stint("check", "--gpus", count - 1, status=2).mentions(f"needs {count} of `gpus`")
    script(slurm, "true", f'gres = "{gres}"\ngpus = 1')
    slurm.stint("check", status=2).mentions("asks for GPUs already")


def test_sbatch_variables_hold_where_the_step_says_nothing(slurm):
    slurm.workflow("""
        [defaults]
        run = "note $(squeue -h -j $SLURM_JOB_ID -o '%l %m')"
        [steps.plain]
        [steps.own]
        time = 3
        mem = "100M"
    """)
    run = slurm.run(env={"SBATCH_TIMELIMIT": 7, "SBATCH_MEM_PER_CPU": 120, "SBATCH_GPUS": 9, "SBATCH_EXPORT": "NONE"})
    assert sorted(slurm.notes()) == ["3:00 100M", "7:00 120M"]
    assert "SBATCH_EXPORT" not in run.mentions("SBATCH_GPUS").output


def test_max_failures_does_not_excuse_a_step_that_no_task_can_run(local):
    local.write("rows.json", '[{"id": "a", "size": 1}, {"id": "b"}]')
    local.workflow("""
        [steps.use]
        foreach = "row in read('rows.json')"
        max_failures = 5
        run = "note {{ row.szie }}"
    """)
    local.run(status=1).mentions("szie")
    assert local.status()["state"] == "failed"
    local.stint("plan", status=1)
    local.edit("szie", "size")
    assert local.rerun() == ["1"]


def test_max_failures_does_not_excuse_a_mistake_that_shows_only_after_other_tasks(local):
    local.workflow("""
        [steps.split]
        foreach = "sample in ['a', 'b']"
        run = "echo 'chunks=[1, 2]' > {{ task.result }}"
        [steps.align]
        foreach = ["sample in ['a', 'b']", "chunk in split.chunsk"]
        max_failures = 5
        run = "true"
    """)
    local.run(status=1).mentions("chunsk")
    assert local.status()["state"] == "failed"


def test_a_mistake_is_foreseen_in_a_loop_that_waits_with_after(local):
    local.write("samples.csv", SHEET)
    local.workflow("""
        [steps.index]
        outputs = "genome.idx"
        run = "touch {{ outputs }}"
        [steps.align]
        after = "index"
        foreach = "row in read('samples.csv')"
        run = "echo {{ row.knid }} {{ read('later.json').x }} {{ size('genome.idx') }}"
    """)
    for command in ("check", "plan"):
        assert local.stint(command).mentions("knid", "`kind`").output.count("warning:") == 1
    local.edit("genome.idx", "samples.csv")
    assert "warning" not in local.stint("check").output


def test_tasks_wait_under_a_lowered_limit(local):
    local.workflow("""
        [limits]
        licences = 2
        [steps.solve]
        foreach = "i in range(2)"
        uses = { licences = 2 }
        run = "note {{ i }}; hold"
    """)
    run = local.start()
    local.wait_for_state("solve/0", "running")
    local.stint("limit", "licences", "0")
    local.release()
    run.wait_to_mention("solve/1", "waits until")
    local.wait_for_state("solve/0", "done")
    assert local.states()["solve/1"] == "waiting"
    local.stint("plan")
    local.stint("limit", "licences", "2")
    run.wait()
    assert local.notes() == ["0", "1"]


def test_cancel_names_a_task_that_is_not_there(local):
    local.workflow("""
        [steps.pick]
        foreach = "data in ['cats', 'dogs']"
        run = "[ {{ data }} = cats ] || hold; echo '[\\"svm\\"]' > {{ task.result }}"
        [steps.train]
        foreach = ["data in ['cats', 'dogs']", "model in pick.value"]
        run = "hold"
    """)
    run = local.start()
    local.wait_for_task("train/cats/svm", lambda task: True)
    local.stint("cancel", "train/cats/smv", status=2).mentions("no task `train/cats/smv`", "train/cats/svm")
    local.stint("cancel", "train/dogs/svm").mentions("no task `train/dogs/svm` so far")
    local.release()
    run.wait(1)
    assert local.states()["train/dogs/svm"] == "cancelled"


def test_replay_takes_a_quote_in_a_nextflow_trace_as_text(local):
    local.write("t.txt", 'tag\tprocess\tpeak_rss\trealtime\n"a\tALIGN\t1 GB\t1h\nb\tALIGN\t1 GB\t1h\n')
    assert json.loads(local.stint("replay", "t.txt", "--json").stdout)["total"]["task_count"] == 2


def test_replay_makes_up_no_cost_for_tasks_without_a_request(local):
    local.write("t.csv", "step,input_bytes,peak_rss_bytes,runtime_s,requested_bytes\na,1,1e9,60,2e9\nb,1,1e9,60,\n")
    answer = json.loads(local.stint("replay", "t.csv", "--json").stdout)
    assert {step["name"]: step["as_run"] is None for step in answer["steps"]} == {"a": False, "b": True}
    assert answer["total"]["as_run"] is None
    assert answer["total"]["learned"]["used_gib_h"] > 0


def test_nested_comprehensions_over_a_loop_variable_are_worked_out_once(local):
    total = "n"
    for name in "abcde":
        total = f"sum([{total} for {name} in range(1000)])"
    local.workflow(f'[steps.count]\nforeach = "n in [1]"\nrun = "note {{{{ {total} / 1e15 }}}}"\n')
    assert local.rerun() == ["1"]
