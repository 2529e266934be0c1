"""Reruns and `temp` hold however a task comes by an upstream file: through lets, loops, selectors or globs."""

import pytest

MAKER = """
    [params]
    made = 1
    used = 1

    [steps.make]
    foreach = "i in range(2)"
    outputs = { file = "made{{ i }}" }
    run = "note make; echo {{ params.made }} > {{ outputs.file }}"
"""
USERS = {
    "comprehension": '[steps.use]\nrun = "SCRIPT; xargs cat < {{ list_file([make[i = k].file for k in [0]]) }}"',
    "global let": """
        [let]
        files = "[make[i = k].file for k in [0]]"
        [steps.first]
        run = "cat {{ files }}"
        [steps.use]
        run = "SCRIPT; cat {{ files }}"
    """,
    "another step's let": """
        [steps.middle]
        let = { file = "make[i = 0].file" }
        run = "true"
        [steps.use]
        run = "SCRIPT; cat {{ middle.file }}"
    """,
    "loop over tasks": '[steps.use]\nforeach = "x in make[][:1]"\nrun = "SCRIPT; cat {{ x.file }}"',
}
LOOP_OVER_PATHS = '[steps.use]\nforeach = "path in make.file[:1]"\nrun = "SCRIPT; cat {{ path }}"'
SCRIPT = "note use; : {{ params.used }}"


@pytest.mark.parametrize("way", USERS)
def test_a_user_reruns_with_the_maker_and_only_then(local, way):
    local.workflow(MAKER + USERS[way].replace("SCRIPT", SCRIPT))
    local.run()
    assert local.rerun() == []
    assert local.rerun("--set", "made=2") == ["make", "make", "use"]


@pytest.mark.parametrize("user", [*USERS.values(), LOOP_OVER_PATHS], ids=[*USERS, "loop over paths"])
def test_a_temp_is_remade_for_its_user(local, user):
    local.workflow(MAKER + "temp = true\n" + user.replace("SCRIPT", SCRIPT))
    local.run()
    assert local.rerun() == []
    assert local.rerun("--set", "used=2") == ["make", "use"]
    assert not local.exists("made0")


def test_a_loop_over_a_temp_folder_does_not_remake_it_just_to_list_it(local):
    local.workflow("""
        [steps.split]
        outputs = { parts = "parts" }
        temp = "parts"
        run = "note split; mkdir parts; touch parts/a parts/b"

        [steps.use]
        foreach = "part in glob(split.parts + '/*')"
        run = "note use; cat {{ part }}"
        """)
    local.run()
    assert local.rerun() == []
    assert local.rerun("--force", "use/parts%2Fa") == ["split", "use"]


KEPT_AND_TEMP = """
    [params]
    used = 1

    [steps.make]
    outputs = { kept = "kept", scratch = "scratch" }
    temp = "scratch"
    run = "span both sleep 0.3; test ! -e broken; echo 1 > kept; touch scratch; echo n=$RANDOM > {{ task.result }}"

    [steps.reader]
    inputs = "{{ make.kept }}"
    run = "note reader; span both sleep 0.3; : {{ params.used }}"

    [steps.scratch_user]
    run = "cat {{ make.scratch }}; : {{ params.used }}"

    [steps.result_user]
    run = "note result {{ make.n }}"
"""


@pytest.mark.parametrize("order", ["reader first", "remake first"])
def test_a_remake_never_runs_beside_a_reader_and_changes_no_result(local, order):
    text = KEPT_AND_TEMP
    if order == "remake first":
        head, reader, rest = text.partition("[steps.reader]")
        own, scratch_user, tail = rest.partition("[steps.scratch_user]")
        text = head + scratch_user + tail + reader + own
    local.workflow(text)
    local.run()
    local.run("--set", "used=2")
    assert local.notes().count("+both") == 4
    assert local.most_at_once("both") == 1
    assert local.rerun("--set", "used=2") == []


def test_a_kept_output_that_was_edited_and_accepted_reruns_its_reader(local):
    local.workflow(KEPT_AND_TEMP)
    local.run()
    local.write("kept", "edited")
    local.run(status=1).mentions("kept", "changed")
    assert "reader" in local.rerun("--accept", "make", "reader")


def test_a_glob_in_let_looks_once_its_users_after_is_done(local):
    local.workflow("""
        [let]
        parts = "glob('part*')"
        [steps.split]
        run = "touch part1 part2"
        [steps.use]
        after = "split"
        foreach = "part in parts"
        run = "note {{ part }}"
        """)
    assert local.rerun() == ["part1", "part2"]


def test_skipping_the_middle_of_a_chain_keeps_its_order(local):
    local.workflow("""
        [steps.first]
        run = "sleep 0.3; touch made"
        [steps.middle]
        after = "first"
        when = false
        run = "true"
        [steps.last]
        after = "middle"
        run = "cat made"
        """)
    local.run()
    assert local.states() == {"first": "done", "middle": "skipped", "last": "done"}


def test_an_accepted_file_stays_the_users(local):
    local.workflow(MAKER + "temp = true\n")
    local.write("made0", "mine")
    local.run("--accept", "make/0")
    local.run("--set", "made=2", status=1).mentions("made0", "--force")
    assert local.read("made0") == "mine"


def test_an_output_inside_its_own_input_folder_causes_no_rerun(local):
    local.write("data/raw", "")
    local.workflow('[steps.index]\ninputs = "data"\noutputs = "data/index"\nrun = "note ran; date +%N > data/index"')
    local.run()
    assert local.rerun() == []


def test_max_failures_does_not_cover_a_step_whose_loop_fails(local):
    local.workflow("""
        [steps.scan]
        run = "echo n=1 > {{ task.result }}"
        [steps.each]
        foreach = "i in scan.typo"
        max_failures = 1
        run = "true"
        """)
    local.run(status=1).mentions("typo")


def test_a_temp_behind_a_computed_selector_goes_once_its_own_user_is_done(local):
    local.workflow("""
        [steps.down]
        foreach = "level in range(4)"
        outputs = { file = "level{{ level }}" }
        temp = true
        run = '''
            cat /dev/null {{ down[level = level - 1].file ?? [] }}
            if [ {{ level }} = 3 ]; then hold; fi
            touch {{ outputs.file }}
        '''
        """)
    run = local.start()
    local.wait_for_state("down/3", "running")
    local.wait_until(lambda: not local.exists("level0") and not local.exists("level1"))
    assert local.exists("level2")
    local.release()
    run.wait(0)


def test_a_glob_still_finds_a_temp_that_has_gone(local):
    local.workflow("""
        [steps.make]
        outputs = { file = "part1" }
        temp = true
        run = "note make; touch part1"
        [steps.use]
        after = "make"
        foreach = "part in glob('part*')"
        run = "note use; cat {{ part }}"
        """)
    local.run()
    assert local.rerun() == []
    assert local.rerun("--force", "use") == ["make", "use"]


def test_making_an_output_temp_reruns_nothing(local):
    local.workflow(MAKER + '[steps.use]\ninputs = "{{ make.file }}"\nrun = "note use"')
    local.run()
    local.edit("[steps.use]", "temp = true\n[steps.use]")
    assert local.rerun() == []
    assert not local.exists("made0")
    assert local.rerun() == []


def test_a_total_that_many_tasks_share_is_right_for_each(local):
    local.workflow("""
        [params]
        scale = 1
        [steps.count]
        foreach = ["group in [1, 2]", "i in range(40)"]
        let = { n = "group * i * params.scale" }
        [steps.share]
        foreach = ["group in [1, 2]", "copy in [1, 2]"]
        run = "note {{ sum(count.n) }}/{{ sum(count[].n) }}"
        """)
    assert local.rerun() == ["1560/2340"] * 2 + ["780/2340"] * 2
    assert local.rerun("--set", "scale=2") == ["1560/4680"] * 2 + ["3120/4680"] * 2


def test_a_result_field_is_not_hidden_by_a_loop_variable(local):
    local.workflow("""
        [steps.fit]
        foreach = "depth in [3]"
        run = "echo depth=7 > {{ task.result }}"
        [steps.use]
        run = "note {{ fit.depth }}"
        """)
    local.run(status=1).mentions("two meanings", "fit.value.depth")
    local.edit("fit.depth", "fit.value.depth")
    assert local.rerun() == ["7"]

    local.edit("fit.value.depth", "fit.depth")
    local.edit("depth=7", "depth=3.0")
    assert local.rerun() == ["3"]


def test_a_strangers_file_where_a_temp_was_is_neither_used_nor_replaced(local):
    local.workflow(MAKER + "temp = true\n" + USERS["loop over tasks"].replace("SCRIPT", SCRIPT))
    local.run()
    local.write("made0", "mine")
    assert local.rerun("--set", "used=2", status=1) == []
    assert "did not make it" in local.tasks()["make/0"]["reason"]
    assert local.read("made0") == "mine"


def test_a_glob_remakes_no_temp_that_it_cannot_match(local):
    local.workflow("""
        [params]
        samples = ["a"]
        [steps.align]
        foreach = "s in params.samples"
        outputs = { bam = "out/{{ s }}/raw.bam" }
        temp = true
        run = "note {{ s }}; touch {{ outputs.bam }}"
        [steps.stats]
        foreach = "s in params.samples"
        outputs = "out/{{ s }}/stats.log"
        run = "cat {{ align.bam }} > {{ outputs }}"
        [steps.check]
        after = "stats"
        run = "note {{ len(glob('out/**/*.log')) }}"
        """)
    assert local.rerun() == ["1", "a"]
    assert local.rerun("--set", 'samples=["a", "b"]') == ["2", "b"]


def test_a_temp_is_kept_for_a_user_that_spells_its_number_otherwise(local):
    local.workflow(
        MAKER
        + """temp = true
        [steps.pause]
        after = "make"
        run = "sleep 1"
        [steps.use]
        foreach = "i in split('00,01', ',')"
        after = "pause"
        run = "cat {{ make.file }}"
        """
    )
    assert local.rerun() == ["make", "make"]
