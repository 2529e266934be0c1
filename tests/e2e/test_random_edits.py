"""Random workflows under random edits: a rerun gives what a fresh run gives, and `stint plan` foretells it.

$STINT_TEST_SEEDS=FIRST-LAST tries other seeds.
"""

import json
import os
import random
import shutil
from dataclasses import dataclass, field

import pytest

FIRST_SEED, LAST_SEED = map(int, os.environ.get("STINT_TEST_SEEDS", "1-6").split("-"))
EDITS = 5
LOOPS = {"a": "a in params.a", "b": "b in params.b", "i": "i in range(params.n)"}


@dataclass
class Step:
    """Writes a checksum of all that it reads to its outputs, and a digit of it to its result."""

    name: str
    variables: list
    is_temp: bool
    foreach: list
    files: list = field(default_factory=list)
    values: list = field(default_factory=list)
    inputs: list = field(default_factory=list)
    after: list = field(default_factory=list)
    conditions: list = field(default_factory=list)
    lets: dict = field(default_factory=dict)
    mem: str = "0B"

    def toml(self):
        def holes(expressions):
            return " ".join("{{ " + expression + " }}" for expression in expressions)

        script = f"""
            echo {{{{ task.id }}}} >>"$TEST_FOLDER/journal"
            echo half >{{{{ outputs.file }}}}
            [ {{{{ task.id }}}} != "${{BROKEN-}}" ]
            sum=$({{ echo {holes(self.values)}; cat /dev/null {holes(self.files)}; }} | cksum)
            echo ${{sum% *}} >{{{{ outputs.file }}}}
            echo ${{sum% *}} >{{{{ outputs.kept }}}}
            echo n=$((${{sum% *}} % 3)) >{{{{ task.result }}}}
        """
        keys = {
            "foreach": self.foreach,
            "when": " and ".join(self.conditions),
            "after": self.after,
            "inputs": [holes([paths]) for paths in self.inputs],
            "temp": ["file"] * self.is_temp,
            "mem": f"params.mem * 1M + {self.mem}",
            "run": script,
            **{f"let.{name}": expression for name, expression in self.lets.items()},
            **{f"outputs.{name}": f"out/{{{{ task.id }}}}.{name}" for name in ("file", "kept")},
        }
        return f"[steps.{self.name}]\n" + "".join(f"{key} = {json.dumps(it)}\n" for key, it in keys.items() if it)


class Model:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.params = {"a": ["x", "y"], "b": ["p", "q"], "n": 3, "mem": 20, "x": 0, "y": 0, "z": 0}
        self.source = 0
        self.lets = {}
        self.steps = []
        for number in range(self.dice.randint(3, 5)):
            self.steps.append(self.new_step(f"s{number}"))

    def new_step(self, name):
        dice = self.dice
        variables = list(dice.choice(["", "", "a", "a", "b", "ab", "i"]))
        step = Step(name, variables, dice.random() < 0.5, [LOOPS[variable] for variable in variables])
        self.params[name] = 0
        step.values += [f"params.{name}", *variables]
        if "a" in variables:
            step.values.append("params[a]")
        if "i" in variables:
            step.files.append(f"{name}[i = i - 1].file ?? []")
        if dice.random() < 0.2:
            step.inputs.append("'source'")
            step.files.append("'source'")
        if dice.random() < 0.2:
            step.conditions.append("params[a] % 2 == 0" if "a" in variables else f"params.{name} % 2 == 0")
        for upstream in dice.sample(self.steps, min(len(self.steps), dice.randint(1, 2))):
            self.connect(step, upstream)
        return step

    def connect(self, step, upstream):
        """Has the step use the upstream one, in any of the ways that there are."""
        up, own = upstream.name, f"{step.name}_{upstream.name}"
        paths = f"{up}.{self.dice.choice(['file', 'file', 'kept'])}" + self.dice.choice(["", " ?? []"])
        ways = ["file", "result", "input", "let", "global", "when", "read", "size", "after", "total"]
        ways += ["selectors", "varying"] * ("a" in upstream.variables) + ["passed on"] * 3 * bool(upstream.lets)
        if not step.foreach:
            ways += ["loop over tasks", "loop over paths", "loop over results"]
            ways += ["glob"] * 2 * (upstream is self.steps[0] and not upstream.foreach and not upstream.conditions)
        way = self.dice.choice(ways)
        if way == "file":
            step.files.append(paths)
        elif way == "result":
            step.values.append(f"{up}.n")
        elif way == "input":
            step.inputs.append(paths)
            step.files.append(paths)
        elif way == "let":
            step.lets[own] = paths
            step.files.append(own)
        elif way == "global":
            self.lets[own] = paths
            step.files.append(own)
        elif way == "when":
            step.conditions.append(f"sum({up}[].n) % 3 != 1")
        elif way == "read":
            step.conditions.append(f"sum(read({up}[].file)) % 3 != 1")
        elif way == "size":
            step.mem = f"size({up}.file ?? [])"
        elif way == "after":
            step.after.append(up)
        elif way == "total":
            step.values.append(f"sum({up}[].n) + len({up}[].kept)")
        elif way == "selectors":
            step.files.append(f"[{up}[a = k].file ?? [] for k in params.a]")
        elif way == "varying":
            step.files.append(f"[({up}[a = k].file ?? []) if task.cpus > 0 else [] for k in params.a]")
        elif way == "passed on":
            step.files.append(f"{up}.{self.dice.choice(list(upstream.lets))}")
        elif way == "loop over tasks":
            step.foreach.append(f"{own} in {up}[]")
            step.files.append(f"{own}.file")
        elif way == "loop over paths":
            step.foreach.append(f"{own} in {up}[].file")
            step.inputs.append(own)
            step.files.append(own)
        elif way == "loop over results":
            step.foreach.append(f"{own} in unique({up}[].n)")
            step.values.append(own)
        elif way == "glob":
            step.foreach.append(f"{own} in glob('out/{up}.*')")
            step.after.append(up)
            step.files.append(own)

    def write(self, project):
        tables = {"params": self.params, "let": self.lets}
        head = "".join(f"{table}.{key} = {json.dumps(it)}\n" for table in tables for key, it in tables[table].items())
        project.write("stint.toml", head + "".join(step.toml() for step in self.steps))
        project.write("source", str(self.source))

    def edit(self, project):
        """Changes something, and says whether that may call for work."""
        dice = self.dice
        items = self.params[dice.choice("ab")]
        step = dice.choice(self.steps)
        kind = dice.choice(["value", "script", "item", "order", "count", "input", "delete", "mem", "temp"])
        print("edit:", kind)
        if kind == "value":
            self.params[dice.choice("xy")] += 1
        elif kind == "script":
            self.params[step.name] += 1
        elif kind == "item":
            item = dice.choice("xyz")
            items.remove(item) if item in items else items.append(item)
        elif kind == "order":
            items.reverse()
        elif kind == "count":
            self.params["n"] = dice.randrange(5)
        elif kind == "input":
            self.source += 1
        elif kind == "delete":
            if files := sorted(outputs(project)):
                (project.folder / dice.choice(files)).unlink()
        elif kind == "mem":
            self.params["mem"] += 1
        elif kind == "temp":
            step.is_temp = not step.is_temp
        self.write(project)
        return kind != "mem" and not (kind == "temp" and step.is_temp)


def outputs(project):
    files = (path for path in project.folder.glob("out/**/*") if path.is_file())
    return {str(path.relative_to(project.folder)): path.read_text() for path in files}


def run_as_planned(project):
    plan = json.loads(project.stint("plan", "--json").stdout)
    ran = project.rerun()
    forecasts = {task["id"]: task["forecast"] for task in plan["tasks"]}
    for task, forecast in forecasts.items():
        assert forecast in (("will_run", "may_run") if task in ran else ("up_to_date", "may_run", "skipped")), task
    for task in set(ran) - set(forecasts):
        assert any(task.startswith(loop["id"] + "/") for loop in plan["unknown"]), task
    assert len(ran) == len(set(ran))
    return ran


def disturb(model, project):
    """A run that leaves work undone, or does too much."""
    tasks = sorted(project.states())
    task = model.dice.choice(tasks or ["s0"])
    step = task.split("/")[0]
    kind = model.dice.choice(["failure", "part", "force"])
    print("disturbance:", kind, task)
    if kind == "failure":
        project.run("--force", step, env={"BROKEN": task}, status=(0, 1))
    else:
        project.run(*(["--force"] if kind == "force" else []), step)


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_a_rerun_gives_what_a_fresh_run_gives(local, seed):
    model = Model(seed)
    model.write(local)
    print(local.read("stint.toml"))
    run_as_planned(local)
    for _ in range(EDITS):
        calls_for_work = model.edit(local)
        if calls_for_work and model.dice.random() < 0.3:
            disturb(model, local)
        ran = run_as_planned(local)
        assert calls_for_work or ran == []
        assert run_as_planned(local) == []
        states, made = local.states(), outputs(local)

        local.move_to("fresh")
        model.write(local)
        local.run()
        assert states == local.states()
        # What a task left before it was skipped or removed stays.
        done = {task for task, state in states.items() if state == "done"}
        assert {path: text for path, text in made.items() if path[4:-5] in done} == outputs(local)
        shutil.rmtree(local.folder)
        local.move_to("project")
