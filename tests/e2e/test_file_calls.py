"""A task asks little of the shared filesystem, and each look that is left out costs nothing in safety."""

import re

from needs import need


def test_a_short_task_looks_at_its_files_a_fixed_number_of_times(local):
    local.workflow("""
        [steps.one]
        foreach = "i in range(100)"
        outputs = "out/{{ i }}"
        run = "echo > {{ outputs }}"
    """)
    trace = local.root / "trace"
    local.spawn([need("strace"), "-f", "-o", trace, "-e", "trace=%file", local.binary, "run", "--cpus=1"]).wait()
    text = trace.read_text()

    def calls(path):
        return len(re.findall(rf'(?<!getcwd\()"{re.escape(str(local.folder))}{path}"', text))

    assert 4 <= calls("/out/77") <= 7
    assert calls("/out") < 120
    assert calls(r"/\.stint/stint/results[^\"]*") < 350
    assert calls("") < 100


def test_a_script_knows_its_folder_by_the_name_that_stint_has_for_it(project):
    (project.root / "link").symlink_to(project.folder)
    project.workflow("""
        [params]
        round = 1
        [steps.one]
        run = 'note {{ params.round }} "$PWD" "$(printenv PWD)" "${OLDPWD:-none}"'
    """)
    elsewhere = {"cwd": project.root, "env": {"PWD": project.root, "OLDPWD": "/tmp"}}
    for number, name in enumerate(("project", "link")):
        [note] = project.rerun(f"--file={project.root}/{name}/stint.toml", f"--set=round={number}", **elsewhere)
        _, own, exported, earlier = note.split()
        assert own in (str(project.folder), f"{project.root}/{name}")
        assert (exported, earlier) == (own, "none")


def test_the_next_task_can_write_though_the_last_one_removed_empty_folders(local):
    local.workflow("""
        [steps.one]
        foreach = "i in range(30)"
        outputs = "out/{{ i // 2 }}/{{ i }}"
        run = '''
        echo '{"i": {{ i }}}' > "$STINT_RESULT"
        touch {{ outputs }}
        if (({{ i }} % 3 == 0)); then rm "$STINT_RESULT"; rmdir "${STINT_RESULT%/*}"; fi
        '''
    """)
    local.run("--cpus=1")
    assert set(local.states().values()) == {"done"}


def test_a_file_that_appears_while_a_task_waits_its_turn_is_not_overwritten(project):
    project.workflow("""
        [steps.one]
        foreach = "i in range(2)"
        max_parallel = 1
        resume = 1
        retries = 1
        outputs = "out/{{ i }}"
        run = "note {{ i }}; hold; echo made > {{ outputs }}"
    """)
    run = project.start()
    project.wait_for_note("0")
    project.write("out/1", "mine")
    project.release()
    run.wait(1).mentions("out/1", "--force", "--accept")
    assert (project.read("out/1"), project.notes()) == ("mine", ["0"])


def test_a_log_stays_where_the_site_sends_the_jobs_own_output_elsewhere(slurm):
    slurm.wrap("sbatch", """real "${@/#--output=*/--output=$TEST_FOLDER/site.log}" """)
    slurm.workflow("[steps.one]\nrun = 'echo worth keeping'")
    slurm.run()
    slurm.wait_until(lambda: not slurm.cluster.live_jobs(slurm.root))
    assert (slurm.root / "site.log").exists()
    slurm.stint("logs", "one").mentions("worth keeping")
