"""What `stint plan` costs for a workflow of many parts, against the same written out in one file."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from growth import cpu_ms_of

MOST_RATIO = 1.3
REPEATS = 5

FIRST = '[steps.index]\noutputs = { fasta = "genome.fa" }\nrun = "touch genome.fa"\n'
STEPS = """
[steps.{own}align]
foreach = "i in range({count})"
outputs = {{ bam = "out/{label}/{{{{ i }}}}.bam" }}
run = "align --quality {quality} {{{{ i }}}} > {{{{ outputs.bam }}}}"

[steps.{own}call]
foreach = "i in range({count})"
outputs = {{ vcf = "out/{label}/{{{{ i }}}}.vcf" }}
run = "call {{{{ {reference} }}}} {{{{ {own}align.bam }}}} > {{{{ outputs.vcf }}}}"
"""


def write_parts(folder: Path, parts: int, count: int) -> None:
    steps = STEPS.format(
        own="",
        count="params.count",
        label="{{ params.label }}",
        quality="{{ params.quality }}",
        reference="params.reference",
    )
    (folder / "part.toml").write_text("[params]\nquality = 20\n" + steps)
    given = 'count = {}, label = "\'p{}\'", reference = "index.fasta"'
    uses = (f'[use.p{n}]\nfrom = "part.toml"\nparams = {{ {given.format(count, n)} }}\n' for n in range(parts))
    (folder / "parts.toml").write_text(FIRST + "".join(uses))


def write_one_file(folder: Path, parts: int, count: int) -> None:
    """With each value in its place, which is the cheapest way to write it."""
    steps = (
        STEPS.format(own=f"p{n}_", count=count, label=f"p{n}", quality=20, reference="index.fasta")
        for n in range(parts)
    )
    (folder / "one.toml").write_text(FIRST + "".join(steps))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stint", required=True, type=Path)
    parser.add_argument("--parts", type=int, default=200)
    parser.add_argument("--tasks", type=int, default=100_000)
    arguments = parser.parse_args()
    count = arguments.tasks // (2 * arguments.parts)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_parts(folder, arguments.parts, count)
        write_one_file(folder, arguments.parts, count)
        commands = [[str(arguments.stint.resolve()), "plan", "-f", name] for name in ("parts.toml", "one.toml")]
        plans = [subprocess.run([*line, "--json"], cwd=folder, capture_output=True, check=True) for line in commands]
        ids = [[task["id"].replace(".", "_") for task in json.loads(plan.stdout)["tasks"]] for plan in plans]
        if ids[0] != ids[1]:
            raise SystemExit("the two workflows have different tasks")
        rounds = [[cpu_ms_of(line, folder) for line in commands] for _ in range(REPEATS)]
    in_parts, in_one = (min(times[side] for times in rounds) for side in range(2))
    print(
        f"{'met' if in_parts / in_one <= MOST_RATIO else 'MISSED'}: {len(ids[0])} tasks take {in_parts:.0f} ms of CPU"
        f" in {arguments.parts} parts, and {in_one:.0f} ms in one file: {in_parts / in_one:.2f}x"
    )


if __name__ == "__main__":
    main()
