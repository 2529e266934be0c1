"""Decisions rest on what the file server has, and not on a host's cache."""

import pytest

COUNT = """
    [steps.count]
    local = true
    inputs = "data/source"
    outputs = "size"
    run = "wc -c <{{ inputs }} >{{ outputs }}"
"""


@pytest.fixture
def cached(work):
    work.cache_for_an_hour()
    return work


def test_an_edit_on_another_host_is_seen_at_once(cached):
    cached.workflow(COUNT)
    cached.on("head", "mkdir data && echo text >data/source")
    cached.stint("run")
    edits = {"echo more >>data/source": "10\n", "mv data old && mkdir data && echo new >data/source": "4\n"}
    for edit, size in edits.items():
        # A host that has opened a file may be told of changes to it. One that has only looked is not.
        cached.site.run("root@login", "echo 2 >/proc/sys/vm/drop_caches")
        # All in one login, since a new one makes the kernel check its folders again.
        script = f"""
            set -ex
            stint run | grep 'Nothing to do'
            cached_size=$(stat -c %s data/source)
            ssh head "cd $PWD && {edit}"
            test $(stat -c %s data/source) = $cached_size
            stint run
        """
        cached.on("login", script)
        assert cached.read("size") == size


def test_named_runs_on_two_hosts_make_each_shared_output_once(cached):
    cached.workflow("""
        [steps.index]
        foreach = "i in range(6)"
        local = true
        max_parallel = 1
        outputs = "index/{{ i }}"
        run = "note index {{ i }}; hold; echo {{ i }} >{{ outputs }}"

        [steps.use]
        local = true
        outputs = "{{ params.name }}.txt"
        run = "cat {{ index.outputs }} >{{ outputs }}"
    """)
    hosts = ("login", "n1")
    for host in hosts:
        cached.stint("run", "--name", host, "--set", f"name={host}", "--detach", host=host)
    cached.wait_for_notes("index", 2)
    cached.release()
    for host in hosts:
        assert "succeeded" in cached.stint("status", "--name", host, "--watch", host=host)
        assert cached.read(f"{host}.txt").split() == list("012345")
    assert cached.notes() == [f"index {i}" for i in range(6)]


def test_a_chain_across_nodes_reads_new_files_also_in_a_rerun(cached):
    cached.workflow("""
        params.word = "first"

        [steps.start]
        outputs = { text = "chain/start" }
        run = "echo {{ params.word }} >{{ outputs.text }}"

        [steps.link]
        foreach = "i in range(3)"
        sbatch_args = ["--nodelist=n{{ 1 + i % 2 }}"]
        outputs = { text = "chain/{{ i }}" }
        run = "{ cat {{ link[i = i - 1].text ?? start.text }}; echo $HOSTNAME; } >{{ outputs.text }}"
    """)
    for word in ("first", "second"):
        cached.stint("run", "--set", f"word={word}")
        assert cached.read("chain/2").split() == [word, "n1", "n2", "n1"]
    assert {len(attempts) for attempts in cached.attempts("n2").values()} == {2}


def test_a_result_from_the_second_node_is_read(cached):
    cached.workflow("""
        [steps.ranks]
        nodes = 2
        ntasks_per_node = 1
        run = '''srun bash -c 'if ((SLURM_NODEID == 1)); then echo answer=42 >"$STINT_RESULT"; fi' '''

        [steps.use]
        local = true
        run = "note {{ ranks.answer }}"
    """)
    cached.stint("run")
    assert cached.notes() == ["42"]


def test_another_host_follows_a_run_and_never_sees_it_go_back(cached):
    cached.workflow("[steps.a]\nforeach = 'i in range(60)'\nlocal = true\nmax_parallel = 1\nrun = 'hold'")
    cached.stint("run", "--detach")
    follow = """
        set -eo pipefail
        until [[ ${count:-} == 60 ]]; do
          count=$(stint status --json | python3 -Sc "$0")
          echo $count
          touch ../gate/open
        done
    """
    count_done = "import json, sys; print(sum(task['state'] == 'done' for task in json.load(sys.stdin)['tasks']))"
    counts = list(map(int, cached.on("n2", f"bash -c '{follow}' \"{count_done}\"").split()))
    assert counts == sorted(counts)
    assert len(set(counts)) > 2
