"""`missing = "keep"`: files that are gone matter only to a task that must run."""

import shutil

import pytest

PIPELINE = """
[run]
missing = "keep"

[steps.align]
foreach = "fq in glob('raw/*.fq') by stem(fq)"
inputs = "{{ fq }}"
outputs = { bam = "scratch/{{ stem(fq) }}.bam", stats = "stats/{{ stem(fq) }}.txt" }
run = "note {{ task.id }}; rev {{ inputs }} > {{ outputs.bam }}; wc -c < {{ inputs }} > {{ outputs.stats }}"

[steps.call]
foreach = "fq in glob('raw/*.fq') by stem(fq)"
outputs = "calls/{{ stem(fq) }}.vcf"
run = "note {{ task.id }}; tr a-z A-Z < {{ align.bam }} > {{ outputs }}"

[steps.merge]
outputs = "all.vcf"
run = "note merge; cat {{ call.outputs }} > {{ outputs }}"

[steps.sizes]
outputs = "sizes.txt"
run = "note sizes; cat {{ align.stats }} > {{ outputs }}"
"""


@pytest.fixture
def done(local):
    local.workflow(PIPELINE)
    local.write("raw/a.fq", "ab\n")
    local.write("raw/b.fq", "cd\n")
    local.run()
    return local


def purge(project, *folders):
    for folder in folders:
        shutil.rmtree(project.folder / folder)


def test_only_a_new_sample_and_the_gathers_run(done):
    purge(done, "scratch", "raw")
    done.stint("plan").mentions("Nothing to do")
    assert done.rerun() == []
    done.write("raw/c.fq", "ef\n")
    assert done.rerun() == ["align/c", "call/c", "merge", "sizes"]
    assert done.read("all.vcf") == "BA\nDC\nFE\n"
    assert done.rerun() == []


def test_a_purged_file_is_remade_for_the_task_that_needs_it_and_then_stays(done):
    purge(done, "scratch", "calls")
    assert done.rerun("--force", "call/a") == ["align/a", "align/b", "call/a", "call/b", "merge"]
    assert done.exists("scratch/a.bam")
    assert done.read("all.vcf") == "BA\nDC\n"
    assert done.rerun() == []


def test_a_final_output_and_a_task_that_is_asked_for_are_made_again(done):
    purge(done, "scratch")
    (done.folder / "all.vcf").unlink()
    assert done.rerun() == ["merge"]
    assert done.rerun("align/a") == ["align/a"]


def test_a_task_that_needs_an_archived_input_stops_before_it_touches_anything(done):
    purge(done, "scratch", "raw")
    done.edit("tr a-z A-Z", "cat")
    done.run(status=1).mentions("raw/a.fq", "is gone", "bring it back")
    assert done.read("calls/a.vcf") == "BA\n"
    done.write("raw/a.fq", "ab\n")
    done.write("raw/b.fq", "cd\n")
    assert done.rerun() == ["align/a", "align/b", "call/a", "call/b", "merge"]


def test_an_input_that_comes_back_changed_still_counts(done):
    purge(done, "raw")
    done.run()
    done.write("raw/a.fq", "xy\n")
    assert done.rerun() == ["align/a", "call/a", "merge", "sizes"]


def test_plan_names_the_setting_only_where_it_would_save_work(done):
    (done.folder / "all.vcf").unlink()
    assert "keep" not in done.stint("plan", "--missing", "remake").output
    purge(done, "scratch")
    done.stint("plan", "--missing", "remake").mentions('missing = "keep"')


@pytest.mark.parametrize(
    "reader",
    [
        'after = "make"\nrun = "cat parts/*/x > all"',
        'after = "make"\nrun = "cat {{ glob(\'parts/*/x\') }} > all"',
        'inputs = "parts"\nrun = "find parts -name x | sort | xargs cat > all"',
    ],
    ids=["pattern", "glob", "folder"],
)
def test_a_gather_never_runs_on_what_a_purge_has_left(local, reader):
    local.workflow(
        '[run]\nmissing = "keep"\n[steps.make]\nforeach = "i in range(3)"\noutputs = "parts/{{ i }}"\n'
        'run = "note {{ i }}; mkdir {{ outputs }}; echo {{ i }} | tee {{ outputs }}/x > {{ outputs }}/y"\n'
        f'[steps.count]\nrun = "echo {{{{ len(make) }}}}"\n[steps.gather]\noutputs = "all"\n{reader}\n'
    )
    (local.folder / "parts").mkdir()
    local.run()
    (local.folder / "parts/0/x").unlink()
    purge(local, "parts/1")
    assert local.rerun() == []
    assert local.rerun("--force", "gather") == ["0", "1"]
    assert local.read("all") == "0\n1\n2\n"


def test_expressions_still_see_a_purged_output(local):
    local.workflow("""
        [run]
        missing = "keep"
        [steps.make]
        outputs = "n.json"
        run = "note make; echo '{\\"n\\": 4}' > {{ outputs }}"
        [steps.use]
        when = "exists(make.outputs)"
        run = "note {{ read(make.outputs).n }} {{ size(make.outputs) > 0 }}"
    """)
    assert local.rerun() == ["4 true", "make"]
    (local.folder / "n.json").unlink()
    assert local.rerun() == []
    assert local.states()["use"] == "done"


@pytest.mark.parametrize("keys", ['inputs = "raw"', ""], ids=["declared", "pattern"])
def test_a_gather_of_a_folder_does_not_drop_archived_samples(local, keys):
    run = "cat raw/*.fq {{ call.outputs }} > {{ outputs }}"
    local.workflow(PIPELINE + f'[steps.qc]\n{keys}\noutputs = "qc.txt"\nrun = "{run}"\n')
    local.write("raw/a.fq", "ab\n")
    local.run()
    purge(local, "raw")
    local.write("raw/c.fq", "ef\n")
    local.stint("run", status=1).mentions("`raw/a.fq` is gone", "--force")
    assert local.read("qc.txt") == "ab\nBA\n"
    local.run("--force", "qc")
    assert local.read("qc.txt") == "ef\nBA\nFE\n"
