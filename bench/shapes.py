"""Workflows whose cost could grow with the square of their size. Each writes its files for a size `n`."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Case:
    workflow: str
    command: list[str] = field(default_factory=lambda: ["plan"])
    prepare: list[str] | None = None  # A command that runs first, and is not measured.


@dataclass
class Shape:
    make: Callable[[Path, int], Case]
    size: int


SHAPES: dict[str, Shape] = {}


def shape(size: int) -> Callable[[Callable[[Path, int], Case]], None]:
    def add(make: Callable[[Path, int], Case]) -> None:
        SHAPES[make.__name__] = Shape(make, size)

    return add


def touch(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def step(name: str, **keys: object) -> str:
    return f"[steps.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def each(n: int, script: str, name: str = "work", **keys: object) -> str:
    return step(name, foreach=f"i in range({n})", run=script, **keys)


def sheet(folder: Path, n: int) -> str:
    """Two rows for each of n patients."""
    rows = "".join(f"p{i},{i},{i}{part}.bam\n" for i in range(n) for part in "ab")
    (folder / "samples.csv").write_text("patient,number,file\n" + rows)
    return "[let]\nrows = \"read('samples.csv')\"\n"


@shape(1000)
def glob_for_each_sample(folder: Path, n: int) -> Case:
    touch(folder, [f"reads/s{i}_R{part}.fq" for i in range(n) for part in (1, 2)])
    return Case(each(n, "cat {{ inputs }}", inputs="{{ glob('reads/s' + str(i) + '_R*.fq') }}"))


@shape(1000)
def glob_by_the_end_of_a_name(folder: Path, n: int) -> Case:
    touch(folder, [f"reads/lane{part}/run_{i}.fq" for i in range(n) for part in (1, 2)])
    return Case(each(n, "cat {{ inputs }}", inputs="{{ glob('reads/**/*_' + str(i) + '.fq') }}"))


@shape(1000)
def glob_of_a_missing_folder(_: Path, n: int) -> Case:
    first = step("first", foreach=f"j in range({n})", outputs="extra{{ j }}/x", when="false", run="true")
    return Case(first + each(n, "echo {{ glob('extra' + str(i) + '/*') ?? [] }}", after="first"))


@shape(2000)
def group_by_over_a_sheet(folder: Path, n: int) -> Case:
    script = "echo {{ [row.file for row in rows if row.patient == patient] }}"
    return Case(sheet(folder, n) + step("merge", foreach="patient in unique(rows.patient)", run=script), ["check"])


@shape(2000)
def group_by_over_tasks(folder: Path, n: int) -> Case:
    named = step("named", foreach="row in rows by row.file")
    return Case(sheet(folder, n) + named + each(n, "echo {{ [t.row.file for t in named if t.row.number == i] }}"))


@shape(2000)
def membership_in_a_list(folder: Path, n: int) -> Case:
    return Case(sheet(folder, n) + each(n, "true", when="'p' + str(2 * i) in rows.patient"))


@shape(2000)
def totals_of_a_sheet_in_each_task(folder: Path, n: int) -> Case:
    sheet(folder, n)
    script = (
        "echo {{ sum(all.number) }} {{ sorted(all, 'file')[i].file }} {{ len(unique(all['patient'])) }}"
        " {{ max([r.number * 2 for r in all]) }} {{ (all + all)[1:][i].file }} {{ zip(all.file, all.number)[i] }}"
    )
    return Case(each(n, script, **{"let.all": "read('samples.csv')"}))


@shape(1000)
def a_file_for_each_task_beside_a_sheet(folder: Path, n: int) -> Case:
    sheet(folder, n)
    for i in range(n):
        (folder / f"{i}.json").write_text('{"x": 1}')
    return Case(each(n, "echo {{ read(str(i) + '.json').x }} {{ read('samples.csv')[i].file }}"))


@shape(2000)
def large_result_for_many_tasks(folder: Path, n: int) -> Case:
    parts = [{"id": f"p{i}", "first": 1000 * i, "files": ["a.fq", "b.fq"]} for i in range(n)]
    (folder / "parts.json").write_text(json.dumps({"parts": parts}))
    split = step("split", run="cp parts.json {{ task.result }}")
    return Case(split + each(n, "echo {{ json_file(split.value) }} {{ i }}"), ["plan"], ["run", "split"])


@shape(100)
def shared_input_folder(folder: Path, n: int) -> Case:
    touch(folder, [f"reference/{i}.fa" for i in range(10 * n)])
    return Case(each(n, "true", inputs="reference", pack=100), ["run"], ["run"])


@shape(100)
def size_of_a_shared_folder(folder: Path, n: int) -> Case:
    touch(folder, [f"reference/{i}.fa" for i in range(10 * n)])
    return Case(each(n, "true", inputs="reference", mem="size(inputs) + 100M"))


@shape(30)
def shared_input_list(folder: Path, n: int) -> Case:
    touch(folder, [f"panel/{i}.vcf" for i in range(10 * n)])
    return Case("[let]\npanel = \"glob('panel/*.vcf')\"\n" + each(n, "true", inputs="{{ panel }}"))


@shape(30)
def shared_input_list_done(folder: Path, n: int) -> Case:
    touch(folder, [f"panel/{i}.vcf" for i in range(10 * n)])
    tasks = each(n, ": {{ list_file(panel) }}", inputs="{{ panel }}")
    return Case("[let]\npanel = \"glob('panel/*.vcf')\"\n" + tasks, ["run"], ["run"])


@shape(300)
def temp_with_after(_: Path, n: int) -> Case:
    shard = step("shard", foreach=f"j in range({n})", outputs="s/{{ j }}", temp=True, pack=1000, run=": >{{ outputs }}")
    return Case(shard + each(n, "true", after="shard"), ["plan"], ["run", "shard"])


@shape(2000)
def many_wait_for_many(_: Path, n: int) -> Case:
    first = step("first", foreach=f"j in range({n})", when=f"j == {n - 1}", run="true")
    return Case(first + each(n, "true", after="first"))


@shape(2000)
def chain_of_tasks(_: Path, n: int) -> Case:
    return Case(each(n, "true", after="work[i = i - 1]"))


@shape(300)
def chain_of_steps(_: Path, n: int) -> Case:
    links = [step(f"s{i}", outputs=f"out/{i}", run=f"cat {{{{ s{i - 1}.outputs }}}}") for i in range(1, n)]
    return Case(step("s0", outputs="out/0", run="true") + "".join(links))


@shape(1000)
def many_inputs_and_outputs(folder: Path, n: int) -> Case:
    touch(folder, [f"in/{i}" for i in range(n)])
    outputs = f"{{{{ ['out/' + str(i) for i in range({n})] }}}}"
    return Case(step("all", inputs="{{ glob('in/*') }}", outputs=outputs, run="cat {{ inputs }} {{ outputs }}"))


@shape(200)
def many_lets_and_variables(_: Path, n: int) -> Case:
    keys = {f"let.x{k}": f"i + {k}" for k in range(n)} | {f"env.X{k}": f"{{{{ x{k} }}}}" for k in range(n)}
    return Case(each(10, "echo " + " ".join(f"$X{k}" for k in range(n)), "work", **keys), ["check"])


@shape(1000)
def many_named_tasks(_: Path, n: int) -> Case:
    return Case(each(n, "true"), ["plan", *(f"work/{i}" for i in range(n))])


@shape(1000)
def many_failures(_: Path, n: int) -> Case:
    script = "echo {{ i if i == 0 else params.table['k' + str(i) + 'x'] }}"
    return Case(
        "[params.table]\n" + "".join(f"k{i} = 1\n" for i in range(n)) + each(n, script, max_failures=n), ["plan"]
    )


@shape(2000)
def lookups_with_a_fallback(_: Path, n: int) -> Case:
    script = "echo {{ params.table['k' + str(2 * i)] ?? 0 }} {{ 'k' + str(2 * i) in params.table }}"
    return Case("[params.table]\n" + "".join(f"k{i} = 1\n" for i in range(n)) + each(n, script))


@shape(100_000)
def long_sheet(folder: Path, n: int) -> Case:
    (folder / "sheet.csv").write_text("x\n" + "7\n" * n)
    return Case(step("count", run="echo {{ len(read('sheet.csv')) }}"))


@shape(200)
def wide_sheet_with_short_rows(folder: Path, n: int) -> Case:
    (folder / "sheet.csv").write_text(",".join(f"c{i}" for i in range(n)) + "\n" + "1,2\n" * n)
    return Case(step("count", run="echo {{ len(read('sheet.csv')) }}"))
