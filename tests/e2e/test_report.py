"""`stint report`, `stint graph` and `run --junit`."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from harness import DEADLINE

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--&amp;]]>"
# Not UTF-8, a surrogate, U+FFFF, an escape and a NUL, and then a letter that is fine.
ODD_BYTES = b"\xff\xed\xa0\x80\xef\xbf\xbf\x1b\x00\xc3\xa9"
ODD_BYTES_SHOWN = r"\xff\xed\xa0\x80\xef\xbf\xbf\x1b\x00é"
LABEL = "<img>\"'&lt;"

BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1200,900",
    "--dump-dom",
]

# Added to a report. It uses the page as a person would, and leaves what it saw in the document.
INSPECTION = """<script>
const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
const canvas = document.querySelector("canvas");
const pointAt = (x, y) => {
  const { left, top } = canvas.getBoundingClientRect();
  canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: left + x, clientY: top + y }));
  return texts("#tooltip:not([hidden])");
};
const seen = {
  title: document.title,
  elements: [...document.querySelectorAll("*")].map((element) => element.localName),
  steps: texts("#graph .name"),
  failures: texts("#failures summary"),
  logs: texts("#failures pre"),
  usage: texts("#usage tr"),
  parameters: texts("#parameters td"),
  results: texts("#results td"),
  workers: texts("#workers:not([hidden]) tr"),
  tooltips: Array.from({ length: canvas.clientHeight }, (_, y) =>
    Array.from({ length: y % 4 ? 0 : 100 }, (_, x) => pointAt(140 + 10 * x, y)).flat()).flat(),
  isPainted: canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean),
};
document.body.dataset.seen = encodeURIComponent(JSON.stringify(seen));
</script>"""


@pytest.fixture
def failed(local):
    local.write("noise", MARKUP.encode() + b"\n" + ODD_BYTES + b"\n")
    local.workflow(f"""
        [params]
        names = [{json.dumps(LABEL)}, "second", "third"]
        [steps.first]
        mem = "200M"
        time = "10min"
        run = "true"
        [steps.each]
        foreach = "name in params.names"
        after = ["first"]
        run = "cat noise; exit 3"
        [steps.last]
        after = ["each"]
        run = "true"
    """)
    local.run("--junit", "results/junit.xml", status=1)
    return local


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])


def seen_in_browser(project, clicks=()):
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium on PATH")
    project.stint("report")
    script = "".join(f"document.querySelector({json.dumps(selector)}).click();" for selector in clicks)
    page = project.write("inspected.html", project.read("stint-report.html") + INSPECTION.replace("\n", script, 1))
    flags = [
        *BROWSER_FLAGS,
        f"--user-data-dir={project.root}/browser",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    dom = subprocess.run(["chromium", *flags, page.as_uri()], capture_output=True, timeout=DEADLINE, check=True).stdout
    return json.loads(unquote(re.search(rb'<body data-seen="(.*?)"', dom)[1]))


def test_a_browser_shows_parameters_results_gpus_and_workers(slurm):
    slurm.workflow("""
        [params]
        sizes = [10, 9]
        fit = { rate = 0.1, note = "<img>" }
        [steps.train]
        foreach = "size in params.sizes"
        cpus = 2
        workers = "auto"
        run = "sleep 1; echo score={{ size }} > {{ task.result }} # {{ params.fit.rate }}"
        [steps.embed]
        partition = "gpu"
        gpus = 2
        run = "true"
    """)
    slurm.run("--set", "fit.rate=0.5")
    seen = seen_in_browser(slurm, ["#by-worker", "#results th + th button"])
    assert seen["parameters"] == ["sizes", "[10,9]", "fit.rate", "0.5", "fit.note", "<img>"]
    assert seen["results"] == ["train/9", "9", "train/10", "10"]
    assert seen["usage"][0].endswith("CPUsGPUsGPU memory")
    assert "% of 2–" in seen["usage"][1]
    assert re.search(r"2[\d.]+s in all", seen["usage"][2])
    assert len(seen["workers"]) > 1
    assert {tip.split("\n")[0] for tip in seen["tooltips"]} == {"train/9", "train/10", "embed"}


def test_a_browser_draws_the_report_and_shows_names_and_logs_as_text(failed):
    seen = seen_in_browser(failed)
    assert seen["title"] == "project/stint.toml: stint report"
    assert "img" not in seen["elements"]
    assert seen["elements"].count("script") == 3
    assert seen["steps"] == ["first", "each", "last"]
    assert seen["failures"] == [f"each/{LABEL} failed: exited with status 3" + "3 alike"]
    assert seen["logs"] == [f"{MARKUP}\n{ODD_BYTES_SHOWN}\n"]
    assert re.fullmatch("first.*% of 200M.*% of 10m.*", seen["usage"][1])
    assert seen["isPainted"]
    assert {tip.split("\n")[0] for tip in seen["tooltips"]} == {"first", f"each/{LABEL}", "each/second", "each/third"}


def test_the_report_is_one_file_and_outlives_a_broken_workflow(failed):
    failed.stint("report", "-o", "pages/run.html").mentions("pages/run.html")
    page = failed.read("pages/run.html")
    assert "default-src 'none'" in page
    assert MARKUP not in page
    data = data_of(page)
    assert data["state"] == "failed"
    assert [node["needs"] for node in data["graph"]] == [[], [0], [1]]
    assert [len(step["attempts"]) for step in data["steps"]] == [1, 3, 0]
    assert [(group["count"], group["log"]) for group in data["failures"]] == [(3, f"{MARKUP}\n{ODD_BYTES_SHOWN}\n")]

    failed.stint("report", "-o", "stint.toml", status=2).mentions("is the workflow file")
    failed.edit("[steps.last]", "[steps.last")
    without_graph = data_of(failed.stint("report", "-o", "-").mentions("no graph").stdout)
    assert (without_graph["graph"], without_graph["steps"]) == ([], data["steps"])


def test_a_huge_step_is_sampled_and_still_counted_in_full(failed):
    with closing(sqlite3.connect(failed.state / "state.db")) as database, database:
        database.executemany(
            "INSERT INTO tasks (id, is_listed) VALUES (?, 1)", ((f"last/{i}",) for i in range(200_000))
        )
    shutil.copy(failed.state / "state.db", failed.state / "snapshot.db")
    steps = data_of(failed.stint("report", "-o", "-").stdout)["steps"]
    assert [step["stride"] for step in steps] == [1, 1, 2]
    assert steps[2]["counts"]["waiting"] == 200_001


def test_a_report_needs_a_run(local):
    local.workflow('[steps.a]\nrun = "true"')
    local.stint("report", status=2).mentions("has not been run yet")
    assert not local.exists("stint-report.html")


def test_junit_has_a_case_for_each_task(failed):
    suites = ElementTree.parse(failed.folder / "results/junit.xml").getroot()
    assert [suites.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["5", "3", "0", "1"]
    assert [suite.get("name") for suite in suites] == ["first", "each", "last"]
    cases = {case.get("name"): case for case in suites.iter("testcase")}
    assert list(cases["first"]) == []
    assert [verdict.tag for verdict in cases["last"]] == ["skipped"]
    failure = cases[f"each/{LABEL}"].find("failure")
    assert failure.get("message") == "exited with status 3"
    assert failure.text == f"exited with status 3\n{MARKUP}\n{ODD_BYTES_SHOWN}\n"


def test_a_junit_file_that_cannot_be_written_stops_the_run_before_it_starts(local):
    local.workflow('[steps.a]\nrun = "note a"')
    local.run("--junit", "stint.toml/junit.xml", status=2).mentions("stint.toml")
    assert local.notes() == []


def test_graph_writes_dot_and_mermaid(local):
    local.workflow(r"""
        [steps.node]
        foreach = '''x in ["<b>&\\"]'''
        run = "true"
        [steps.end]
        after = ["node"]
        run = "true"
    """)
    dot = local.stint("graph").stdout
    assert r'"node" [label="node\nx in [\"<b>&amp;\\\\\"]", shape=box3d];' in dot
    assert re.findall(".*->.*", dot) == ['  "node" -> "end";']
    assert local.stint("graph", "--format", "mermaid").stdout.splitlines() == [
        "flowchart LR",
        '  s0[["node<br>x in #91;#34;#60;b#62;#38;#92;#92;#34;#93;"]]',
        '  s1["end"]',
        "  s0 --> s1",
    ]
    local.stint("graph", "--format", "mermade", status=2).mentions("did you mean `mermaid`")
    assert not local.exists(".stint")
