"""Values, paths and sheets reach the programs as they were written."""

import json

import pytest

VALUES = [
    "two  words",
    "it's",
    'say "hi"',
    "$(note substituted)",
    "`note substituted`",
    "$HOME ${x} \\n \\",
    "line one\nline two",
    "100% %j %s",
    "--help",
    "Zoë 数据",
    "* ? [a] ~ ; # &",
    "{{ params.values }}",
    "",
]


def test_values_arrive_unchanged_however_they_are_quoted(project):
    project.write("params.json", json.dumps({"values": VALUES}))
    project.workflow(r"""
        [params]
        values = []

        [steps.show]
        foreach = "i in range(len(params.values))"
        let = { v = "params.values[i]" }
        env = { VALUE = "{{ v }}" }
        run = '''
        exec > {{ i }}.out
        printf '%s\0' {{ v }} "{{ v }}" '{{ v }}' "$VALUE" x{{ v }}y
        cat <<END
        {{ v }}
        END
        cat <<'END'
        {{ v }}
        END
        '''

        [steps.list]
        run = '''printf '%s\0' {{ params.values }} > list.out'''
    """)
    project.run("--params", "params.json")
    for i, value in enumerate(VALUES):
        assert project.read(f"{i}.out").split("\0") == [value] * 4 + [f"x{value}y", f"{value}\n" * 2]
    assert project.read("list.out").split("\0")[:-1] == VALUES
    assert project.notes() == []


@pytest.mark.parametrize("name", ['my "wörk" it\'s 100%j', "-a $(note x) `note y` \\z\nend"], ids=["common", "rare"])
def test_a_folder_with_an_odd_name_works(project, name):
    project.move_to(name)
    project.workflow("""
        [steps.where]
        outputs = { place = "out/place" }
        run = "pwd > {{ outputs.place }}; echo spoken; echo 7 > {{ task.result }}"

        [steps.next]
        run = "note {{ where.value }}"
    """)
    assert project.rerun() == ["7"]
    assert project.read("out/place") == f"{project.folder}\n"
    project.stint("logs", "where").mentions("spoken")


def test_loop_values_that_look_like_paths_stay_inside_the_state_folder(local):
    local.workflow("""
        [steps.visit]
        foreach = "path in ['/data/run1/', '/data/run1', '../x', '..', 'a b', 'a%20b']"
        run = "echo saw:{{ path }}:"
    """)
    local.run()
    assert len(local.tasks()) == 6
    local.stint("logs", "visit/%2Fdata%2Frun1%2F").mentions("saw:/data/run1/:")
    local.stint("logs", "visit/..%2Fx").mentions("saw:../x:")
    local.stint("logs", "visit/a%2520b").mentions("saw:a%20b:")
    assert sorted(path.name for path in local.folder.iterdir()) == [".stint", "stint.toml"]
    assert all(local.state / "logs" in log.parents for log in local.root.rglob("[0-9]*.log"))


def test_sample_names_that_look_like_numbers_keep_their_text(local):
    names = ["298098", "007", "7", "1e5"]
    local.write("sheet.csv", "\ufeffid,lane\n" + "".join(f"{name},1\n" for name in names))
    local.workflow("""
        [steps.copy]
        foreach = "row in read('sheet.csv')"
        outputs = { file = "out/{{ row.id }}.txt" }
        run = "echo {{ row.id }} > {{ outputs.file }}"
    """)
    local.run()
    assert set(local.tasks()) == {f"copy/{name}" for name in names}
    assert [local.read(f"out/{name}.txt") for name in names] == [f"{name}\n" for name in names]


SHEET = "name,dose\n007,1.5\nZoë,2.25\n"
SHEETS = {
    "clean.csv": SHEET.encode(),
    "marked.csv": SHEET.encode("utf-8-sig"),
    "wide.csv": SHEET.encode("utf-16"),
    "windows.csv": b"name,dose,note\r\n007,1.5,5 \xb5l" + "\r\nZoë,2.25,\r\n".encode(),
    "european.csv": "name;dose\n007;1,5\nZoë;2,25\n",
    "titled.csv": "Doses for March\n\n" + SHEET,
    "loose.csv": "name , dose\n\n007 , 1.5 \n,\n Zoë,2.25\n\n",
    "quoted.csv": '"name","dose"\n"007","1.5"\n"Zoë","2.25"',
    "commented.csv": "# from the lab, today\n" + SHEET,
    "tabbed.csv": SHEET.replace(",", "\t"),
    "plain.tsv": SHEET.replace(",", "\t"),
    "python.json": '[{"name": "007", "dose": 1.5, "error": NaN}, {"name": "Zo\\u00eb", "dose": 2.25}]',
}


def test_sheets_as_people_write_them_read_like_the_clean_one(local):
    for name, content in SHEETS.items():
        local.write(f"sheets/{name}", content)
    local.workflow("""
        [steps.show]
        foreach = "file in glob('sheets/*')"
        run = "note {{ basename(file) }} {{ read(file).name }} {{ [row.dose * 4 for row in read(file)] }}"
    """)
    assert local.rerun() == sorted(f"{name} 007 Zoë 6 9" for name in SHEETS)


def test_a_result_may_be_in_any_of_the_formats(local):
    results = {"json": '{"n": 3}', "toml": "# made\nn = 3\n[more]\nx = [1]\n", "pairs": "name=a b\nn=3\n"}
    for name, content in results.items():
        local.write(name, content)
    local.workflow("""
        [steps.make]
        foreach = "kind in ['json', 'toml', 'pairs']"
        run = "cat {{ kind }} > $STINT_RESULT"

        [steps.lone]
        run = "echo 4 > {{ task.result }}"

        [steps.add]
        run = "note {{ sum(make.n) + lone.value }}"
    """)
    assert local.rerun() == ["13"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_workflow_saved_on_windows_runs(local, encoding):
    local.write("stint.toml", '[steps.a]\r\nrun = """\r\nnote Zoë\r\nnote two\r\n"""\r\n'.encode(encoding))
    assert local.rerun() == ["Zoë", "two"]


def test_sizes_and_durations_render_as_programs_expect(local):
    local.workflow("""
        [steps.show]
        mem = "1G"
        time = "1h30m"
        run = '''note -Xmx{{ task.mem * 0.8 }} {{ task.mem / 1M }} {{ task.time }} {{ 6 / 2 }} '{{ "{{" }}x}}' '''
    """)
    assert local.rerun() == ["-Xmx819M 1024 5400 3 {{x}}"]
