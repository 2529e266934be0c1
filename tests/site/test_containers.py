"""What a task declares, it gets inside real Apptainer."""


def test_a_container_has_its_variables_its_tmpdir_and_its_result(work):
    work.workflow("""
        [steps.work]
        container = "/opt/debian.sif"
        env = { GREETING = "a, $b", PATH = "/opt/tool/bin:/usr/bin", LD_LIBRARY_PATH = "/opt/tool/lib" }
        run = 'env >seen; touch "$TMPDIR/file"; echo answer=42 >{{ task.result }}'

        [steps.use]
        local = true
        run = "test {{ work.answer }} = 42"
    """)
    work.stint("run")
    wanted = {"GREETING=a, $b", "PATH=/opt/tool/bin:/usr/bin", "LD_LIBRARY_PATH=/opt/tool/lib"}
    assert wanted <= set(work.read("seen").splitlines())


def test_a_container_reads_inputs_outside_the_home_also_through_a_link(work):
    for host in ("login", "n2"):
        work.site.run(f"root@{host}", "mkdir -p /srv/data && echo reads >/srv/data/raw")
    work.on("head", "ln -s /srv/data data")
    work.workflow("""
        [steps.work]
        foreach = "i in range(2)"
        container = "/opt/debian.sif"
        partition = "gpu"
        inputs = "{{ ['data/raw', '/srv/data/raw'][i] }}"
        outputs = "copy{{ i }}"
        run = "cat {{ inputs }} >{{ outputs }}"
    """)
    work.stint("run")
    assert work.read("copy0 copy1") == "reads\nreads\n"
