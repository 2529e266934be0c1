"""One pilot job with two workers, which runs every task."""

import sys
from collections.abc import Sequence
from concurrent.futures import Future

import parsl  # type: ignore[import]


def script(text: str, inputs: Sequence[object] = ()) -> str:
    return text


provider = parsl.providers.SlurmProvider(cores_per_node=2, exclusive=False, init_blocks=1, max_blocks=1)
executor = parsl.executors.HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=2, provider=provider)
shell = parsl.bash_app(script)
with parsl.load(parsl.Config(executors=[executor], usage_tracking=0)):
    if sys.argv[1] == "fan":
        shell("cat out/* > all", inputs=[shell(f"echo {i} > out/{i}") for i in range(200)]).result()
    else:
        last: list[Future[int]] = []
        for i in range(10):
            last = [shell(f"echo {i} >> all", inputs=last)]
        last[0].result()
