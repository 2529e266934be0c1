"""What every user does works for one who is not root, with a home on NFS."""

import struct


def test_mosaic_draws_its_picture(work):
    work.example("mosaic")
    work.stint("run", "--set", "width=320", "--set", "height=200")
    size = bytes.fromhex(work.on("head", "od -An -tx1 -j16 -N8 mosaic.png"))
    assert struct.unpack(">II", size) == (320, 200)


def test_samples_calls_its_variants_and_is_then_done_on_any_host(work):
    work.example("samples")
    work.stint("run")
    assert work.read("out/somatic.tsv") == "007\t120\tG>A\n007\t810\tA>G\n012\t640\tG>A\n"
    assert "Nothing to do" in work.stint("run", host="n1")
    assert {len(attempts) for attempts in work.attempts("n2").values()} <= {0, 1}


def test_doctor_finds_the_cgroups_and_no_problem(work):
    assert "cgroups" in work.stint("doctor")


def test_ranks_on_two_nodes_have_a_tmpdir_that_is_removed(work):
    work.workflow("""
        [steps.ranks]
        nodes = 2
        ntasks_per_node = 1
        run = "srun bash -c 'note made $HOSTNAME $(mktemp)'"
    """)
    work.stint("run")
    assert "TMPDIR" not in work.stint("logs", "ranks")
    for host, path in work.wait_for_notes("made", 2):
        work.on(host, f"test ! -e {path}")
