"""A selector matches on the field that it names, or says why it cannot."""

import pytest

LANES = """
    [steps.align]
    foreach = "row in read('lanes.csv') by row.lane"
    run = "true"

    [steps.merge]
    foreach = "sample in ['S1', 'S2']"
    run = "note {{ sample }}:{{ join(align[KEY = sample].row.lane, '+') }}"
"""
SHEET = "lane,sample,Sample ID,Sample.Name,control,spare\na,S1,S1,S2,S2,\nb,S1,S2,S2,,\nc,S2,S2,S1\n"


def write_lanes(project, key):
    project.write("lanes.csv", SHEET)
    project.workflow(LANES.replace("KEY", key))


@pytest.mark.parametrize(
    ("key", "notes"),
    [
        ("row.SAMPLE", ["S1:a+b", "S2:c"]),
        ("row['Sample ID']", ["S1:a", "S2:b+c"]),
        ("row['Sample.Name']", ["S1:c", "S2:a+b"]),
        ("row.control", ["S1:", "S2:a"]),
        ("row.spare", ["S1:", "S2:"]),
    ],
)
def test_a_key_may_name_any_column(local, key, notes):
    write_lanes(local, key)
    local.stint("check")
    assert local.rerun() == notes


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("row.smaple", ["`smaple`", "did you mean `sample`"]),
        ("row.patient", ["`patient`", "`Sample ID`"]),
        ("row.sample.id", ["`id`", "`row.sample`"]),
    ],
)
def test_a_field_that_no_row_has_is_an_error(local, key, words):
    write_lanes(local, key)
    local.stint("check", status=2).mentions(*words)
    local.stint("plan", status=1).mentions(*words)
    local.run(status=1).mentions(*words)
    assert local.notes() == []


def test_a_quoted_name_after_a_dot_is_refused(local):
    write_lanes(local, "row.'Sample ID'")
    local.stint("check", status=2).mentions("`['Sample ID']`")


@pytest.mark.parametrize(
    "key", ['after = "align[row.smaple = 1]"', 'when = "len(align) and len(align[row.smaple = 1] ?? [])"']
)
def test_a_misspelt_field_is_found_wherever_the_selector_stands(local, key):
    write_lanes(local, "row.sample")
    local.edit("[steps.merge]", f"[steps.merge]\n{key}")
    local.stint("check", status=2).mentions("did you mean `sample`")
    local.run(status=1).mentions("did you mean `sample`")
    assert local.notes() == []


def test_a_field_of_a_task_that_is_a_loop_value_is_refused(local):
    write_lanes(local, "row.sample")
    local.edit("[steps.merge]", '[steps.qc]\nforeach = "one in align"\nrun = "true"\n[steps.merge]')
    local.edit("align[row.sample = sample].row", "qc[one.row.sample = sample].one.row")
    local.run(status=1).mentions("[t for t in qc[] if condition]")
    assert local.notes() == []


@pytest.mark.parametrize(("late_field", "status", "notes"), [("tag", 0, ["early:0", "late:1"]), ("other", 1, [])])
def test_a_field_is_missed_only_once_every_loop_has_expanded(local, late_field, status, notes):
    local.write("early.json", '[{"id": 1}]')
    local.write("late.json", f'[{{"id": 1, "{late_field}": "x"}}]')
    local.workflow("""
        [steps.scan]
        foreach = "part in ['early', 'late']"
        run = "[ {{ part }} = early ] || hold gate; cp {{ part }}.json {{ task.result }}"

        [steps.work]
        foreach = ["part in ['early', 'late']", "row in scan.value"]
        run = "true"

        [steps.gather]
        foreach = "part in ['early', 'late']"
        run = "note {{ part }}:{{ len(work[part = part, row.tag = 'x']) }}"
    """)
    run = local.start()
    local.wait_for_state("work/early/1", "done")
    local.release()
    run.wait(status)
    assert local.new_notes() == notes


@pytest.mark.parametrize("cells", [["00", "01", "02"], ["0.0", "1.0", "2.0"], ["0", "1.0", "02"]])
def test_a_number_selects_a_cell_however_it_is_spelt(local, cells):
    local.write("s.csv", "\n".join(["level", *cells]))
    local.workflow("""
        [steps.down]
        foreach = "level in read('s.csv').level"
        run = "note {{ level }} {{ down[level = level - 1].level ?? 'first' }}"
    """)
    local.run()
    assert local.notes() == [f"{cell} {before}" for cell, before in zip(cells, ["first", *cells])]


def test_a_cell_matches_a_number_but_no_other_cell(local):
    local.write("s.csv", "x\n2.50\n007\n")
    local.workflow("""
        [steps.number]
        foreach = "x in [2.5, 7]"
        [steps.cell]
        foreach = "x in split('2.5,7', ',')"
        [steps.use]
        foreach = "x in read('s.csv').x"
        run = "note {{ x }} {{ number.x }} {{ cell.x ?? 'none' }}"
    """)
    assert local.rerun() == ["007 7 none", "2.50 2.5 none"]
