"""The examples run, and their results are right."""

import struct
import zlib

import pytest
from harness import REPOSITORY, wait_until
from needs import need

TOOLS = {"somatic": ["bwa", "samtools", "bcftools"]}


def read_png(path):
    data = path.read_bytes()
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, offset = {}, 8
    while offset < len(data):
        length, kind = struct.unpack_from(">I4s", data, offset)
        chunks.setdefault(kind, []).append(data[offset + 8 : offset + 8 + length])
        offset += length + 12
    width, height = struct.unpack_from(">II", chunks[b"IHDR"][0])
    return width, height, zlib.decompress(b"".join(chunks[b"IDAT"]))


@pytest.mark.parametrize("name", sorted(path.name for path in (REPOSITORY / "examples").iterdir()))
def test_an_example_runs_once(local, name):
    for program in TOOLS.get(name, []):
        need(program)
    local.example(name)
    local.assert_runs_once()


def test_mosaic_draws_a_picture_of_the_size_that_is_set(local):
    local.example("mosaic")
    local.run("--set", "width=800", "--set", "height=500")
    width, height, rows = read_png(local.folder / "mosaic.png")
    assert (width, height, len(rows)) == (800, 500, 500 * (1 + 4 * 800))
    middle = rows[250 * (1 + 4 * 800) + 1 :][: 4 * 800]
    assert len({middle[i : i + 4] for i in range(0, len(middle), 4)}) > 50


def test_mosaic_asks_for_memory_by_the_size_of_the_picture(slurm):
    slurm.example("mosaic")
    for settings, mem_mib in [([], 72), (["--set", "width=9000", "--set", "height=3000"], 188)]:
        slurm.run(*settings)
        attempt = slurm.attempt("render")
        # Accounting lags, and for a while its record of a short job can lack the request.
        wait_until(lambda job=attempt["job_id"], wanted=f"{mem_mib}M": slurm.cluster.sacct(job, "ReqMem") == wanted)
        assert attempt["peak_mib"] <= mem_mib
    assert attempt["peak_mib"] > mem_mib / 2
    assert attempt["cpus"] == 3


def test_sweep_finds_the_best_filter_for_each_dataset(project):
    project.example("sweep")
    project.run()
    assert len([task for task in project.tasks() if task.startswith("smooth/")]) == 9
    best = [line.split("\t")[:2] for line in project.read("out/best.tsv").splitlines()[1:]]
    assert best == [["tide", "mean"], ["wind", "mean"], ["radio", "median"]]


def test_models_ranks_the_model_that_has_just_enough_waves_first(slurm):
    slurm.example("models")
    slurm.run("--partition", "gpu")
    ranking = [line.split("\t") for line in slurm.read("out/ranking.tsv").splitlines()]
    assert (len(ranking), ranking[0][1], len(slurm.calls("sbatch"))) == (12, "8", 1)


def test_pyramid_halves_each_level_from_the_last(local):
    local.example("pyramid")
    local.run()
    brightness = []
    for level, size in [(1, b"192 128"), (2, b"96 64"), (3, b"48 32")]:
        _, dimensions, _, pixels = (local.folder / f"out/overview{level}.pgm").read_bytes().split(b"\n", 3)
        assert dimensions == size
        brightness.append(sum(pixels) / len(pixels))
    assert max(brightness) - min(brightness) < 1

    local.run("--set", "levels=4")
    assert local.exists("out/overview4.pgm")
    assert {len(task["attempts"]) for task in local.tasks().values()} == {1}


def test_samples_calls_the_pairs_that_pass_the_gate(local):
    local.example("samples")
    local.run()
    assert local.read("out/somatic.tsv") == "007\t120\tG>A\n007\t810\tA>G\n012\t640\tG>A\n"
    assert local.states()["call/031"] == "skipped"
    assert not list(local.folder.glob("out/reads/*"))

    local.run("--set", "min_depth=1")
    assert local.read("out/somatic.tsv").endswith("031\t222\tC>T\n")


def test_somatic_finds_the_planted_variants_from_a_shared_pipeline(slurm):
    for program in TOOLS["somatic"]:
        need(program)
    pipeline = REPOSITORY / "examples/somatic"
    for name in ("samples.csv", "config.yaml"):
        slurm.write(name, (pipeline / name).read_text())
    slurm.run("-f", pipeline / "stint.toml", "--workdir", ".")
    found = slurm.read("out/somatic.tsv").splitlines()
    assert len(found) == 12
    assert sorted(found) == sorted(slurm.read("out/data/planted.tsv").splitlines())
    assert slurm.status()["workers"]
    slurm.run("--set", "min_depth=60", status=1).mentions("tumour.gate/P01_T", "sequenced deeply enough")
