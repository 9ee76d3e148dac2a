"""`make bench`. It takes a few minutes, and wants a machine that is doing nothing else."""

import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from benchmarks.logs import Log, counted
from benchmarks.measuring import MEGABYTE, Figures, cost_of, cpu_seconds
from tests.support import klog
from tests.support.command import COMMAND, Exporter, eventually
from tests.support.receiver import Receiver
from tests.support.wrapping import saved

ROUNDS = 5
MTAIL = ("mtail", "-one_shot", "-one_shot_format=prometheus", "-logtostderr")
PROGRAM = Path(__file__).with_name("apiserver.mtail")
RATIO_LIMITS = {"steady": {"metrics": 0.25, "spans": 0.5}, "storm": {"metrics": 1.5, "spans": 6}}
MEMORY_LIMITS = {"metrics": 48, "spans": 72}
OTHER_FORMS = ("bare", "docker", "timestamps", "prefix", "journal", "k0s", "json")


class Sample:
    def __init__(self, directory, profile, megabytes, form="cri"):
        log = Log(profile, form)
        self.path = directory / f"{profile}-{megabytes}-{form}.log"
        self.size_bytes = self.path.write_bytes(log.more(megabytes * MEGABYTE))
        self.truth = log.truth


def metrics(sample):
    cost = cost_of(*COMMAND, "report", "--assume-traces", "--format=prometheus", sample.path)
    assert counted(cost.output) == sample.truth
    return cost


def spans(sample):
    with Receiver() as receiver:
        cost = cost_of(*COMMAND, "replay", *receiver.flags, sample.path)
    assert len(receiver.roots()) == sample.truth["traces"]
    return cost


def mtail(sample):
    cost = cost_of(*MTAIL, f"-progs={PROGRAM}", f"-logs={sample.path}")
    counts = [line for line in cost.output.splitlines() if line.startswith("request_seconds_count")]
    assert sum(float(line.split()[-1]) for line in counts) == sample.truth["traces"]
    return cost


def grep(sample):
    return cost_of("grep", "--count", "stderr F Trace", sample.path)


def best(tiny, *jobs):
    """For each job and sample, its least CPU time less that of a start-up, and its peak memory.

    The jobs take turns, so that a busy moment on the machine falls on all of them.
    """
    starts = {job: min(job(tiny).cpu_seconds for _ in range(ROUNDS)) for job in dict(jobs)}
    rounds = [[job(sample) for job, sample in jobs] for _ in range(ROUNDS)]
    return [
        (min(it.cpu_seconds for it in costs) - starts[job], max(it.peak_megabytes for it in costs))
        for (job, _), costs in zip(jobs, zip(*rounds, strict=True), strict=True)
    ]


def against_mtail(figures, tiny, profile, sample):
    ours = {"metrics": metrics, "spans": spans}
    (theirs, their_peak), (floor, _), *costs = best(
        tiny, *((job, sample) for job in (mtail, grep, *ours.values()))
    )
    figures.show(f"{profile}, 50 MB: mtail", theirs, "CPU s")
    figures.show(f"{profile}: mtail's peak memory", their_peak, "MB")
    figures.show(f"{profile}: grep", floor / theirs, "x mtail")
    for name, (seconds, peak) in zip(ours, costs, strict=True):
        figures.show(f"{profile}: {name}", seconds / theirs, "x mtail", RATIO_LIMITS[profile][name])
        figures.show(f"{profile}: peak memory with {name}", peak, "MB", MEMORY_LIMITS[name])


def forms_and_sizes(figures, directory, tiny, storm):
    samples = [Sample(directory, "storm", 10, form) for form in ("cri", *OTHER_FORMS)]
    (cri, _), *others = best(tiny, *((metrics, sample) for sample in samples))
    for form, (seconds, _) in zip(OTHER_FORMS, others, strict=True):
        figures.show(f"storm as {form}, per byte", seconds / cri, "x CRI", 2)
    (small, small_peak), (large, large_peak) = best(
        tiny, (metrics, Sample(directory, "storm", 5)), (metrics, storm)
    )
    figures.show("ten times the storm: CPU", large / small, "x", 11)
    figures.show("ten times the storm: peak memory", large_peak / small_peak, "x", 1.02)


def caught_up_seconds(sample):
    with Exporter("run", "--assume-traces", sample.path) as exporter:
        eventually(lambda: "ready" in exporter.output, 120)
        seconds = cpu_seconds(exporter.process)
        assert counted(exporter.scrape()) == sample.truth
    return seconds


def run_against_report(figures, tiny, storm):
    rounds = [
        (*map(caught_up_seconds, (storm, tiny)), *(metrics(it).cpu_seconds for it in (storm, tiny)))
        for _ in range(ROUNDS)
    ]
    run, run_start, report, report_start = map(min, zip(*rounds, strict=True))
    figures.show(
        "storm: run, per byte", (run - run_start) / (report - report_start), "x report", 1.2
    )


def percent_of_a_core(exporter, action):
    cpu_before, began = cpu_seconds(exporter.process), time.monotonic()
    action()
    return 100 * (cpu_seconds(exporter.process) - cpu_before) / (time.monotonic() - began)


def seconds_to_show(exporter, file, number):
    time.sleep(random.random() / 10)  # anywhere between two polls
    file.write(saved(klog.evaluator(resource="probes")))
    began, line = time.monotonic(), f'resource="probes"}} {number}.0'
    while line not in exporter.get("/metrics")[1]:
        time.sleep(0.005)
    return time.monotonic() - began


def scrape_seconds_while(exporter, busy):
    seconds = []
    while not seconds or busy():
        began = time.monotonic()
        exporter.get("/metrics")
        seconds.append(time.monotonic() - began)
        time.sleep(0.1)
    return seconds


def following(figures, directory, storm):
    steady, path = Log("steady"), directory / "live.log"
    writes = [steady.more(1) for _ in range(20_000)]

    def write_1000_a_second():
        began = time.monotonic()
        for number, data in enumerate(writes):
            time.sleep(max(began + number / 1000 - time.monotonic(), 0))
            file.write(data)

    flags = "--assume-traces", "--state.dir", directory / "state"
    with path.open("ab", buffering=0) as file, Exporter("run", *flags, path) as exporter:
        file.write(saved(klog.started()))
        exporter.scrape()
        figures.show("idle", percent_of_a_core(exporter, lambda: time.sleep(30)), "% core", 0.3)
        figures.show(
            "1,000 writes a second", percent_of_a_core(exporter, write_1000_a_second), "% core", 3
        )
        eventually(lambda: counted(exporter.scrape()) == steady.truth)

        delays = sorted(seconds_to_show(exporter, file, number) for number in range(1, 201))
        figures.show("from a write to /metrics, 99th percentile", 1000 * delays[197], "ms", 250)

        Thread(target=file.write, args=(storm.path.read_bytes(),)).start()
        expected = f'traces_total{{kind="request"}} {(steady.truth + storm.truth)["traces"]}.0'
        scrapes = scrape_seconds_while(
            exporter, lambda: expected not in exporter.get("/metrics")[1]
        )
        figures.show(
            "the slowest scrape while catching up on a storm", 1000 * max(scrapes), "ms", 250
        )


def main():
    figures = Figures()
    with TemporaryDirectory() as name:
        directory = Path(name)
        tiny, storm = Sample(directory, "storm", 0.02), Sample(directory, "storm", 50)
        against_mtail(figures, tiny, "steady", Sample(directory, "steady", 50))
        against_mtail(figures, tiny, "storm", storm)
        run_against_report(figures, tiny, storm)
        forms_and_sizes(figures, directory, tiny, storm)
        following(figures, directory, storm)
    figures.exit()


if __name__ == "__main__":
    main()
