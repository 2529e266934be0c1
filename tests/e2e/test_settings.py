"""Where a setting comes from."""


def interval_line(project, *flags, **env):
    lines = project.stint("config", *flags, env=env).stdout.splitlines()
    return next(line for line in lines if "queue_check_interval" in line and "min_queue" not in line.split()[0])


def test_the_first_source_that_gives_a_setting_wins(local):
    def table(seconds):
        return f"[slurm]\nqueue_check_interval = {seconds}\n"

    def expect(seconds, source, *flags, **env):
        line = interval_line(local, *flags, **env)
        assert str(seconds) in line.replace(str(local.root), "")
        assert source in line

    step = '[steps.a]\nrun = "true"\n'
    local.workflow(step)
    local.write("../site.toml", "")
    expect(30, "default")
    local.write("../site.toml", table(41))
    expect(41, "site.toml")
    local.write("../home/.config/stint/config.toml", table(42))
    expect(42, "config.toml")
    local.write("extra.toml", table(43))
    expect(43, "extra.toml", "--config", "extra.toml")
    local.workflow(step + table(44))
    expect(44, "stint.toml", "--config", "extra.toml")
    expect(44, "stint.toml", SLURM_QUEUE_CHECK_INTERVAL="")
    expect(45, "SLURM_QUEUE_CHECK_INTERVAL", SLURM_QUEUE_CHECK_INTERVAL=45)
    expect(46, "--queue-check-interval", "--queue-check-interval", "46", SLURM_QUEUE_CHECK_INTERVAL=45)


def test_the_sites_minimum_holds_against_flag_variable_and_workflow(local):
    local.site("min_queue_check_interval = 47\n")
    local.workflow('[steps.a]\nrun = "true"\n[slurm]\nqueue_check_interval = 3\n')
    assert "47" in interval_line(local)
    assert "47" in interval_line(local, SLURM_QUEUE_CHECK_INTERVAL=3)
    assert "47" in interval_line(local, "--queue-check-interval", "3")


def test_a_mistake_in_a_config_file_names_that_file(local):
    local.workflow('[steps.a]\nrun = "true"')
    local.site("submit_rte = 1\n")
    local.run(status=2).mentions("site.toml:4:", "submit_rate")


PARAMS = """
    [params]
    name = "file"
    size = { x = 1, y = 2 }
    list = [1]

    [steps.show]
    run = "note {{ params.name }} {{ params.size.x }} {{ params.size.y ?? 'none' }} {{ params.list }}; [ ! -e broken ]"
"""


def test_set_wins_over_params_which_replaces_whole_keys(local):
    local.workflow(PARAMS)
    local.write("ci.json", '{"name": "ci", "size": {"x": 5}}')
    assert local.rerun() == ["file 1 2 1"]
    assert local.rerun("--params", "ci.json") == ["ci 5 none 1"]
    settings = ["--set", "name=007", "--set", "size.y=9", "--set", "list=[7, 8]"]
    assert local.rerun("--params", "ci.json", *settings, "show") == ["007 5 9 7 8"]


def test_an_unfinished_run_resumes_with_the_values_that_it_began_with(local):
    local.workflow(PARAMS)
    broken = local.write("broken", "")
    local.run("--set", "name=kept", status=1)
    broken.unlink()
    local.run().mentions("name=kept")
    assert local.notes() == ["kept 1 2 1"] * 2
