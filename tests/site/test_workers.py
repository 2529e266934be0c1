"""Workers on both nodes take their orders and report over NFS."""

import pytest

# Each task reads what both tasks of the round before have written, and one of those was on the other node.
ROUNDS = """
    [defaults]
    mem = 100

    [workers.auto]
    nodes = 2
    cpus = 1

    [steps.meet]
    foreach = "i in range(2)"
    outputs = { file = "meet/{{ i }}" }
    run = "note met $HOSTNAME; hold; echo 1 >{{ outputs.file }}"

    [steps.add]
    foreach = ["round in range(5)", "j in range(2)"]
    inputs = "{{ add[round = round - 1].file if round > 0 else meet[].file }}"
    outputs = { file = "add/{{ round }}-{{ j }}" }
    run = "cat {{ inputs }} {{ inputs }} >{{ outputs.file }}"
"""
IN_ALLOCATION = "sbatch -N2 -c1 --mem=400 --wrap 'stint run --executor allocation'"


@pytest.mark.parametrize("command", ["stint run --detach --workers auto", IN_ALLOCATION])
def test_a_graph_runs_across_both_nodes(work, command):
    work.workflow(ROUNDS)
    work.on("login", command)
    assert work.wait_for_notes("met", 2) == [["n1"], ["n2"]]
    work.release()
    work.wait_for_end()
    assert work.read("add/4-1") == "1\n" * 4**5
    assert {worker["host"] for worker in work.status()["workers"]} == {"n1", "n2"}
    assert {len(attempts) for attempts in work.attempts().values()} == {1}
