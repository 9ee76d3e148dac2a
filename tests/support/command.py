"""The exporter as its users run it: a process with flags, a port and a log of its own."""

import os
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from tempfile import TemporaryFile

from prometheus_client.parser import text_string_to_metric_families

COMMAND = (sys.executable, "-m", "exporter")
DATA = Path(__file__).parents[1] / "data"
DEMO_LOG = Path(__file__).parents[2] / "exporter" / "demo.log"

_LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def environment(variables=None):
    """This one's, without anything that would send the exporter somewhere else."""
    foreign = re.compile(r"OTEL_|APISERVER_LOG_EXPORTER_|(?i:\w+_proxy$)|FORCE_COLOR")
    kept = {name: value for name, value in os.environ.items() if not foreign.match(name)}
    return kept | {name: str(value) for name, value in (variables or {}).items()}


def execute(*arguments, stdin=b"", variables=None, command=COMMAND):
    """Runs a command to its end. Its stdout and stderr come back as text."""
    done = subprocess.run(
        [*command, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env=environment(variables),
        timeout=120,
        check=False,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def eventually(check, seconds=20):
    """Returns the first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.02)
    return result


def get(address, path, **headers):
    """The status and the body."""
    request = urllib.request.Request(f"http://{address}{path}", headers=headers)
    try:
        with _LOOPBACK.open(request, timeout=20) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def total(exposition, name, /, **labels):
    """The sum of the samples of apiserver_log_NAME that have those labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(exposition)
        for sample in family.samples
        if sample.name == f"apiserver_log_{name}" and labels.items() <= sample.labels.items()
    )


class Exporter:
    """`run` or `demo` on loopback, for the length of a `with` block. Port 0 takes a free one."""

    def __init__(self, *arguments, port=0, variables=None, stdin=None, command=COMMAND, cwd=None):
        self._output = TemporaryFile()  # noqa: SIM115 - closed by __exit__
        self.process = subprocess.Popen(
            [*command, *map(str, arguments), f"--web.listen-address=127.0.0.1:{port}"],
            stdin=stdin or subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            env=environment(variables),
            cwd=cwd,
        )

    def __enter__(self):
        def listening():
            assert self.process.poll() is None, self.output
            return re.search(r"listens on (127\.0\.0\.1:\d+)", self.output)

        try:
            self.address = eventually(listening, 60)[1]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._output.close()

    @property
    def output(self):
        return os.pread(self._output.fileno(), 1 << 24, 0).decode()

    def get(self, path, **headers):
        return get(self.address, path, **headers)

    def scrape(self, **headers):
        """Waits until it is ready."""
        eventually(lambda: self.get("/readyz")[0] == 200, 60)
        return self.get("/metrics", **headers)[1]

    def total(self, name, /, **labels):
        return total(self.scrape(), name, **labels)

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()
