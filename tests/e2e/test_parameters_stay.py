"""Parameters do not slip: a finished result is never replaced because they were left out."""

import pytest
from harness import STINT


@pytest.fixture
def study(local):
    local.write("study.json", '{"genome": "mouse"}')
    local.workflow("""
        [params]
        genome = "demo"
        mem = 20

        [steps.prepare]
        mem = "params.mem * 1M"
        run = "note prepare"

        [steps.align]
        after = "prepare"
        outputs = "aligned"
        run = "note {{ params.genome }}; [ -z ${BROKEN-} ]; echo {{ params.genome }} > aligned"
    """)
    return local


@pytest.mark.parametrize("given", [["--params", "study.json"], ["--set", "genome=mouse"]], ids=" ".join)
@pytest.mark.parametrize("edit", [None, "note prepare", "> aligned"])
def test_leaving_them_out_stops_the_run(study, given, edit):
    study.run(*given)
    if edit:
        study.edit(edit, edit + "; true")
    for command in (["plan"], ["run"], ["run", "--set", "mem=30"]):
        study.stint(*command, status=2).mentions(" ".join(given), "--reset-params")
    assert study.read("aligned") == "mouse\n"
    study.run("--reset-params")
    assert study.read("aligned") == "demo\n"
    assert study.rerun() == []


def test_a_run_in_between_does_not_make_stint_forget_them(study):
    study.run("--params", "study.json")
    study.run("prepare")
    study.run(status=2).mentions("study.json")


def test_going_without_what_no_result_rests_on_is_fine(study):
    study.run("--set", "mem=30")
    assert study.rerun() == []


def test_other_values_for_the_same_keys_are_fine(study):
    study.run("--params", "study.json")
    study.write("other.json", '{"genome": "rat"}')
    assert study.rerun("--params", "other.json") == ["rat"]


def test_a_call_from_cron_after_the_end_keeps_them(study):
    study.run("--set", "genome=mouse")
    for _ in range(2):
        assert study.rerun("--once", "--continue") == []


def test_a_resumed_run_reads_their_file_afresh_from_any_folder(study):
    study.run("--params", "study.json", env={"BROKEN": "1"}, status=1)
    study.write("study.json", '{"genome": "rat"}')
    assert study.rerun("-f", "project/stint.toml", cwd=study.root) == ["rat"]


def test_a_resumed_run_may_have_lost_the_use_of_one(study):
    study.run("--set", "genome=mouse", "--set", "mem=30", env={"BROKEN": "1"}, status=1)
    study.edit("mem = 20", "")
    study.edit("params.mem * 1M", "20M")
    assert study.rerun() == ["mouse"]


def test_accept_does_not_pass_one_result_for_anothers(study):
    study.run("--set", "genome=mouse")
    study.edit("> aligned", "> aligned; true")
    study.run("--accept", "align", status=2).mentions("genome=mouse")
    assert study.rerun("--accept", "align", "--set", "genome=mouse") == []


def test_nor_does_another_step_replace_the_result(local):
    step = '[steps.{0}]\nwhen = "params.way == \'{0}\'"\noutputs = "model"\nrun = "echo {0} > model"\n'
    local.workflow('[params]\nway = "quick"\n' + step.format("quick") + step.format("slow"))
    local.run("--set", "way=slow")
    local.run(status=2).mentions("way=slow")
    assert local.read("model") == "slow\n"


def test_a_configuration_from_a_pipe_holds_when_a_run_resumes_with_its_parameters(study):
    def run(configuration, *arguments, **options):
        study.write("piped", configuration)
        return study.spawn(["bash", "-c", '"$0" run --config <(cat piped) "$@"', STINT, *arguments], **options)

    run("", "--set", "genome=mouse", env={"BROKEN": "yes"}).wait(1)
    run("[run]\nmissing = 'kepe'").wait(2).mentions("kepe")
    run("[run]\non_exit = 'touch exited'").wait()
    assert study.read("aligned") == "mouse\n"
    assert study.exists("exited")
