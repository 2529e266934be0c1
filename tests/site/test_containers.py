"""What a task declares, it gets inside real Apptainer."""

import secrets
from concurrent.futures import ThreadPoolExecutor

# serve PORT COMMAND... offers the site's own image on loopback while the command runs. A download waits at the gate.
SERVE = """
    #!/usr/bin/env python3
    import http.server, socket, subprocess, sys, threading

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            subprocess.run(["note", "download", socket.gethostname()])
            subprocess.run(["hold"])
            super().do_GET()

    address = ("127.0.0.1", int(sys.argv[1]))
    server = http.server.ThreadingHTTPServer(address, lambda *request: Handler(*request, directory="/opt"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.run(sys.argv[2:]).returncode)
"""


def test_a_container_has_its_variables_its_tmpdir_and_its_result(work):
    work.workflow("""
        [steps.work]
        container = "/opt/debian.sif"
        env = { GREETING = "a, $b", PATH = "/opt/tool/bin:/usr/bin", LD_LIBRARY_PATH = "/opt/tool/lib" }
        run = 'env >seen; touch "$TMPDIR/file"; echo answer=42 >{{ task.result }}'

        [steps.use]
        local = true
        run = "test {{ work.answer }} = 42"
    """)
    work.stint("run")
    wanted = {"GREETING=a, $b", "PATH=/opt/tool/bin:/usr/bin", "LD_LIBRARY_PATH=/opt/tool/lib"}
    assert wanted <= set(work.read("seen").splitlines())


def test_a_container_reads_inputs_outside_the_home_also_through_a_link(work):
    for host in ("login", "n2"):
        work.site.run(f"root@{host}", "mkdir -p /srv/data && echo reads >/srv/data/raw")
    work.on("head", "ln -s /srv/data data")
    work.workflow("""
        [steps.work]
        foreach = "i in range(2)"
        container = "/opt/debian.sif"
        partition = "gpu"
        inputs = "{{ ['data/raw', '/srv/data/raw'][i] }}"
        outputs = "copy{{ i }}"
        run = "cat {{ inputs }} >{{ outputs }}"
    """)
    work.stint("run")
    assert work.read("copy0 copy1") == "reads\nreads\n"


def test_runs_on_two_hosts_share_one_pull_of_a_real_image(work):
    work.write("../tools/serve", SERVE)
    work.workflow(f"""
        [run]
        image_dir = "{work.root}/images"

        [steps.work]
        foreach = "i in range(2)"
        container = "http://127.0.0.1:{{{{ params.port }}}}/debian.sif"
        run = 'echo "$APPTAINER_NAME" >ran{{{{ i }}}}'
    """)
    port = 20000 + secrets.randbelow(10000)

    def run_on(host):
        return work.on(host, f"serve {port} stint run --workdir {host} --set port={port} 2>&1")

    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(run_on, "login")]
        work.wait_for_notes("download")
        runs.append(threads.submit(run_on, "n1"))
        log = "n1/.stint/stint/controller.log"
        work.on("head", f"until grep -qs 'waiting for another run to pull' {log}; do sleep 2; done")
        work.release()
        for run in runs:
            run.result()
    assert work.notes() == ["download login"]
    image = work.on("head", "ls ../images")
    assert work.read("login/ran0 login/ran1 n1/ran0 n1/ran1") == 4 * image
