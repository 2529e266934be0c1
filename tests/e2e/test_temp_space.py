"""`temp_space` bounds the `temp` outputs on disk."""

# Each task notes what is on disk when it has written its own file, which is when the total is at a peak.
STAGES = """
[params]
samples = 40
[steps.a]
foreach = "s in range(params.samples)"
outputs = "tmp/{{ s }}.a"
temp = true
run = "head -c 1024 /dev/zero > {{ outputs }}; bash usage"
[steps.b]
foreach = "s in range(params.samples)"
outputs = "tmp/{{ s }}.b"
temp = true
run = "cat {{ a.outputs }} {{ a.outputs }} > {{ outputs }}; bash usage"
[steps.c]
foreach = "s in range(params.samples)"
outputs = "tmp/{{ s }}.c"
temp = true
run = "cat {{ b.outputs }} {{ b.outputs }} > {{ outputs }}; bash usage"
[steps.d]
foreach = "s in range(params.samples)"
outputs = "out/{{ s }}"
run = "wc -c < {{ c.outputs }} > {{ outputs }}"
"""
USAGE = "note $(cat tmp/* 2>/dev/null | wc -c)\n"


def peak(project):
    return max(map(int, project.notes()))


def test_the_peak_stays_within_the_budget_and_branches_share_it(local):
    local.workflow(STAGES)
    local.write("usage", USAGE)
    assert "temp_space" not in local.run("--temp-space", "70K").output
    assert 6 * 1024 < peak(local) <= 70 * 1024
    assert set(local.states().values()) == {"done"}
    assert list((local.folder / "tmp").iterdir()) == []


def test_one_branch_goes_though_it_does_not_fit(local):
    local.workflow(STAGES)
    local.write("usage", USAGE)
    local.run("--temp-space", "2K", "--set", "samples=4").mentions("going past `temp_space`")
    assert peak(local) == 6 * 1024


def test_branches_that_wait_for_another_step_keep_new_ones_back(local):
    local.workflow(
        STAGES.replace("[steps.b]", '[steps.index]\nrun = "hold"\n[steps.b]\nafter = "index"').replace("40", "20")
    )
    local.write("usage", USAGE)
    run = local.start("--temp-space", "14K")
    local.wait_for_task("a/19", lambda task: "temp_space" in (task["reason"] or ""))
    local.wait_for_state("a/0", "done")
    local.release()
    run.wait()
    assert peak(local) <= 14 * 1024


def test_a_gather_that_needs_every_file_and_a_failed_branch_do_not_stop_the_run(local):
    local.workflow("""
        [run]
        temp_space = "2K"
        [steps.make]
        foreach = "s in range(6)"
        outputs = "tmp/{{ s }}"
        temp = true
        max_failures = 1
        run = "test {{ s }} != 0; head -c 1024 /dev/zero > {{ outputs }}"
        [steps.gather]
        run = "note $(cat {{ make.outputs }} | wc -c)"
    """)
    assert local.rerun() == ["5120"]


def test_a_size_needs_a_unit(local):
    local.workflow('[run]\ntemp_space = 500\n[steps.a]\nrun = "true"\n')
    local.stint("check", status=2).mentions("stint.toml:2", "temp_space", "500G")
