"""What patterns and paths stand for, and that trouble with a file is never taken for its absence."""

import json

import pytest


def loop_over(local, items):
    local.workflow(f'[steps.use]\nforeach = "path in {items}"\nrun = "note {{{{ path }}}}"\n')


@pytest.mark.parametrize(
    "items",
    [
        "glob('reads/*')",
        "glob('reads/**')",
        "glob('reads/*/a.fq')",
        "glob('reads/lost/*.fq') ?? []",
        "[exists('reads/lost')]",
        "[exists('reads/lost/a.fq')]",
        "[size('reads/lost') ?? 0]",
        "read('reads/lost') ?? []",
    ],
)
def test_a_broken_link_is_an_error(local, items):
    local.write("reads/kept/a.fq", "")
    (local.folder / "reads/lost").symlink_to("../nowhere")
    loop_over(local, items)
    local.run(status=(1, 2)).mentions("reads/lost", "link")
    assert local.notes() == []


def test_a_broken_link_that_the_pattern_does_not_match_is_no_trouble(local):
    local.write("reads/a.fq", "")
    (local.folder / "reads/notes.txt").symlink_to("nowhere")
    loop_over(local, "glob('**/*.fq')")
    assert local.rerun() == ["reads/a.fq"]


def test_a_folder_that_is_gone_is_an_error_unless_there_is_a_fallback(local):
    loop_over(local, "glob('raw/reads/*.fq')")
    local.stint("check", status=2).mentions("no folder `raw/reads`", "?? []")
    loop_over(local, "glob('raw/reads/*.fq') ?? ['none']")
    assert local.rerun() == ["none"]


@pytest.mark.parametrize("idle", ['when = "false"', 'foreach = "i in []"'])
@pytest.mark.parametrize(
    "making",
    [
        'run = "./split.sh"',
        'outputs = "{{ params.folder }}/a.txt"\nrun = "./split.sh"',
        'outputs = "split.done"\nrun = "./split.sh {{ params.folder }}"',
    ],
)
def test_a_folder_that_an_idle_step_would_make_is_empty(local, idle, making):
    local.workflow(
        f'[params]\nfolder = "chunks"\n[steps.split]\n{idle}\n{making}\n'
        """[steps.count]\nafter = "split"\nrun = "note {{ len(glob('chunks/*')) }}"\n"""
    )
    assert local.rerun() == ["0"]


def test_an_idle_step_does_not_excuse_a_folder_that_is_not_its_own(local):
    local.workflow("""
        [steps.index]
        when = "false"
        outputs = "index/genome.idx"
        run = "touch {{ outputs }}"
        [steps.count]
        after = "index"
        run = "note {{ len(glob('reads/*')) }}"
    """)
    local.run(status=(1, 2)).mentions("no folder `reads`")


def test_brackets_in_a_name_stand_for_themselves(local):
    names = ["plates/a[47]/x[1]_1.tif", "plates/b\\c/x[1]_1.tif", "plates/d/x[1]_1.tif"]
    for name in names:
        local.write(name, "")
    loop_over(local, "flatten([glob(plate + '/x[1]_*.tif') for plate in glob('plates/*')])")
    assert local.rerun() == names

    local.write("plates/a4/x[1]_1.tif", "")
    local.run(status=(1, 2)).mentions("plates/a[47]", "plates/a4", "[[]")
    loop_over(local, "glob(replace('plates/a[47]', '[', '[[]') + '/*')")
    local.run()


def test_many_double_stars_cost_little(local):
    local.write("d/" * 40 + "a.txt", "")
    loop_over(local, "glob('" + "**/d/" * 15 + "*.txt')")
    assert json.loads(local.stint("check", "--json").stdout)["task_count"] == 1


def test_a_tilde_in_a_path_is_the_home_folder(local):
    home = local.root / "home"
    (home / "sheet.csv").write_text("id,out\na,~/made/a.txt\n")
    local.workflow("""
        [steps.copy]
        foreach = "row in read('~/sheet.csv')"
        when = "exists('~/sheet.csv') and size('~/sheet.csv') > 0B"
        inputs = "{{ glob('~/*.csv') }}"
        outputs = ["{{ row.out }}"]
        run = "cp {{ inputs }} {{ outputs }}"
    """)
    local.run()
    assert (home / "made/a.txt").exists()
    assert not local.exists("~")

    local.edit("{{ row.out }}", "~alice/a.txt")
    local.stint("check", status=2).mentions("~alice/a.txt", "whole path")


@pytest.mark.parametrize(
    "use",
    [
        """when = "exists('loop/a.bam')\"""",
        """when = "size('loop/a.bam') ?? 0B\"""",
        """foreach = "bam in glob('loop/*.bam') ?? []\"""",
        'inputs = "loop/a.bam"',
        'outputs = "loop/a.bam"',
    ],
)
def test_a_path_that_cannot_be_looked_at_fails_its_task_alone(local, use):
    (local.folder / "loop").symlink_to("loop")
    local.workflow(f'[steps.use]\n{use}\nrun = "note used"\n[steps.other]\nrun = "note other"\n')
    run = local.run(status=(1, 2)).mentions("loop", "levels of symbolic links")
    assert local.notes() == (["other"] if run.status == 1 else [])


def test_a_job_reports_an_output_that_it_cannot_look_at(local):
    local.workflow('[steps.make]\noutputs = "loop"\nrun = "ln -s loop loop"\n')
    local.run(status=1).mentions("loop", "levels of symbolic links")
    assert local.outcomes("make") == ["error"]
    local.edit("ln -s loop", "touch")
    local.run()


@pytest.mark.parametrize(
    ("key", "word"),
    [
        ('outputs = "$SCRATCH/a.txt"', "shell variable"),
        ("""when = "exists('${SCRATCH}/a.txt')\"""", "shell variable"),
        ("""foreach = "path in glob('*.{fq,fastq}')\"""", "list of patterns"),
    ],
)
def test_what_only_a_shell_expands_is_refused(local, key, word):
    local.write("a.fq", "")
    local.workflow(f'[steps.use]\n{key}\nrun = "true"\n')
    local.stint("check", status=2).mentions(word)
