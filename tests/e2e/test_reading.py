"""What a file says reaches the script, and what has two readings stops only its own use."""

import json

import pytest


def test_numbers_keep_their_spelling_and_type(local):
    local.write("model.json", '{"features": 1.0, "trees": 100, "rate": 1e-5}')
    local.workflow("""
        [params]
        version = 1.10

        [steps.fit]
        run = '''
        cp {{ json_file(read('model.json')) }} given.json
        note {{ read('model.json').features }} {{ params.version }} {{ -2.0 }} {{ params.version * 10 }}
        '''
    """)
    assert local.rerun() == ["1.0 1.10 -2.0 11"]
    assert local.read("given.json") == '{"features":1.0,"trees":100,"rate":1e-5}'


def test_a_new_spelling_reruns_only_the_tasks_that_it_reaches(local):
    local.write("p.json", '{"x": 2}')
    local.workflow("""
        [steps.shown]
        run = "note shown {{ read('p.json').x }}"

        [steps.computed]
        run = "note computed {{ read('p.json').x * 2 }} {{ read('p.json').x * task.cpus }}"
    """)
    assert local.rerun() == ["computed 4 2", "shown 2"]
    local.write("p.json", '{"x": 2.0}')
    assert local.rerun() == ["shown 2.0"]


def test_a_selector_finds_a_number_however_it_is_spelt(local):
    local.workflow("""
        [steps.fit]
        foreach = "rate in [1e-3, 1.0]"
        run = "true"

        [steps.pick]
        run = "note {{ fit[rate=0.001].rate }} {{ fit[rate=1].rate }}"
    """)
    assert local.rerun() == ["1e-3 1.0"]


def test_decimal_commas_are_numbers_only_where_one_is_needed(local):
    local.write("s.csv", "id;lanes;dose;reads\nA;1,2;0,5;3.400\n")
    local.workflow("""
        [steps.show]
        foreach = "row in read('s.csv')"
        when = "row['reads']"
        run = "note {{ row.lanes }} {{ row.dose * 4 }} {{ float(row.dose) }} {{ row.reads }}"
    """)
    assert local.rerun() == ["1,2 2 0.5 3.400"]
    local.edit("row.reads", "row.reads + 1")
    local.stint("check", status=2).mentions("stint.toml:4:", "`3.400` on line 2", "s.csv", "decimal")
    local.edit("read('s.csv')", "read('s.csv', {decimal: ','})")
    assert local.rerun() == ["1,2 2 0.5 3401"]


@pytest.mark.parametrize(
    "use", ["row.note", "row.note ?? 'none'", "json_file(row)", "'x' in read('s.csv').note", "values(row)"]
)
def test_text_that_is_not_utf8_stops_only_its_use(local, use):
    local.write("s.csv", b"id,note\r\nA,5 \xb5l\r\n")
    local.workflow("""
        [steps.show]
        foreach = "row in read('s.csv')"
        run = "note {{ row.id }}"
    """)
    assert local.rerun() == ["A"]
    local.edit("row.id", use)
    local.stint("check", status=2).mentions("s.csv", "line 2", "CSV UTF-8")


def test_a_garbled_result_is_not_passed_on_with_its_task(local):
    local.write("made", b"n=1\nnote=5 \xb5l\n")
    local.workflow("""
        [steps.make]
        run = "cp made {{ task.result }}"

        [steps.use]
        run = "note {{ make.n }}"
    """)
    assert local.rerun() == ["1"]
    local.edit("make.n", "json_file(make)")
    local.run(status=1).mentions("line 2", "UTF-8")


def test_a_name_is_never_garbled(local):
    local.write("s.csv", "name,n\nŁódź,1\n".encode("cp1250"))
    local.workflow("""
        [steps.show]
        foreach = "row in read('s.csv')"
        run = "note {{ row.n }}"
    """)
    local.stint("check", status=2).mentions("s.csv", "line 2", "CSV UTF-8")
    local.write("stint.toml", b'# 5 \xb5l\n[steps.a]\nrun = "note Zo\xeb"\n')
    local.stint("check", status=2).mentions("stint.toml:3:", "UTF-8")


def test_one_file_is_read_with_two_sets_of_options(local):
    local.write("pairs.txt", "a.fq,b.fq\nc.fq,d.fq\n")
    local.workflow("""
        [steps.show]
        run = "note {{ read('pairs.txt') }} {{ read('pairs.txt', {header: ['left', 'right']}).right }}"
    """)
    assert local.rerun() == ["a.fq,b.fq c.fq,d.fq b.fq d.fq"]
    local.edit("header", "heder")
    local.stint("check", status=2).mentions("stint.toml:2:", "did you mean `header`")


def test_a_result_of_one_line_is_a_list_where_one_is_needed(local):
    local.workflow("""
        [steps.find]
        run = "echo liver > {{ task.result }}"

        [steps.load]
        foreach = "name in find.value"
        run = "note {{ len(name) }} {{ sorted(find.value) + find.value }} {{ len(flatten(find.value)) }}"
    """)
    assert local.rerun() == ["5 liver liver 1"]
    local.edit("flatten(find.value)", "find.value")
    local.run(status=1).mentions("text or a list of one", "flatten")


def test_yaml_serves_for_parameters_and_results(local):
    local.write("config.yaml", "base: &base {depth: 20}\nfilter: {<<: *base, trim: no}\nsamples: [007, 1e5]\n")
    local.workflow("""
        [steps.count]
        foreach = "sample in params.samples"
        when = "not params.filter.trim"
        run = "printf 'rows: %s\\\\nok: True\\\\n' {{ params.filter.depth + 1 }} > {{ task.result }}"

        [steps.show]
        run = "cp {{ json_file(count.value) }} all.json; note {{ count.sample }} {{ sum(count.rows) }}"
    """)
    assert local.rerun("--params", "config.yaml") == ["007 1e5 42"]
    assert json.loads(local.read("all.json")) == [{"rows": 21, "ok": True}] * 2
