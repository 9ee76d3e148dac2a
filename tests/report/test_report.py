"""The findings, and the text and the page that show them."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from exporter.events import SECOND
from exporter.report import recent
from exporter.report.findings import findings
from exporter.report.page import render_page
from exporter.report.selection import Selection
from exporter.report.summary import MAX_TRACES, Summary
from exporter.report.tallies import MAX_ROWS
from exporter.report.timeline import MAX_BINS, Timeline
from tests.support import klog
from tests.support.command import COMMAND, DATA, DEMO_LOG, environment, execute
from tests.support.reading import read
from tests.support.wrapping import saved

HOSTILE = "[bold]<script>alert(1)</script>\x1b[2J\x9b\u202e:smile:/1"


def summary_of(data):
    summary = Summary("", "", None, Selection())
    summary.observe(read(data))
    return summary


def headlines(*records):
    return [(it.severity, it.headline) for it in findings(summary_of(saved(*records)))]


def test_stalls_are_told_with_the_lease_that_came_closest():
    assert headlines(klog.slow_write(0, 3_000), klog.slow_read(9, 6_002)) == [
        (
            "warning",
            "etcd stalled twice, for up to 6 s; the scheduler's lease waited 3 s of an assumed "
            "10 s deadline.",
        )
    ]


def test_the_worst_comes_first():
    records = [*klog.failed_open(0), *klog.failed_open(1), klog.failed_closed(2, "b.example")]
    assert headlines(*records, klog.evaluator(3), klog.slow_write(4, 5_002)) == [
        (
            "critical",
            "A leader may have exited: the scheduler's lease waited 5 s of an assumed 10 s "
            "deadline.",
        ),
        ("critical", "etcd stalled once, for 5 s."),
        ("critical", "1 request was rejected because webhook b.example could not be reached."),
        (
            "warning",
            "2 requests were let through unchecked because webhook policy.example.com could not "
            "be reached.",
        ),
    ]


def test_a_start_is_a_finding_only_after_the_log_has_begun():
    assert len(headlines(klog.started(), klog.evaluator(60))) == 1
    restart = headlines(klog.evaluator(), klog.started(60))[0]
    assert restart == ("warning", "kube-apiserver started once.")


def test_a_stall_on_every_apiserver_stands_apart_from_a_stall_on_one():
    one = saved(klog.slow_read(0), klog.slow_read(20), klog.evaluator(30), form="prefix")
    two = saved(klog.slow_read(0.1), klog.evaluator(30), form="prefix").replace(b"cp-1", b"cp-2")
    (finding,) = findings(summary_of(one + two))

    assert finding.headline.startswith("etcd stalled twice")
    assert "1 stall hit every apiserver" in finding.evidence
    assert "1 stall showed on one alone (cp-1)" in finding.evidence


@pytest.mark.parametrize(
    ("version", "flags", "expected"),
    [
        ("v1.30.0", [], "No slow handler was logged."),
        ("v1.31.0", ["--assume-traces"], "No slow handler was logged."),
        ("v1.31.0", [], "This log may be unable to show slow requests."),
        ("v1.30.0", ["--until", "2020-01-01"], "None of the log is between --since and --until."),
    ],
)
def test_a_quiet_log_is_told_from_a_blind_one(version, flags, expected):
    text = execute("report", *flags, "-", stdin=saved(klog.started(version=version))).stdout
    assert re.findall(r"^(?:NOTE|WARNING) +(.*)", text, re.MULTILINE) == [expected]


@pytest.mark.parametrize("flags", [[], ["--trace", klog.audit_id(8)[:8]], ["--trace", "Trace[8]"]])
def test_piped_text_is_plain_fits_80_columns_and_keeps_a_logs_text_as_text(flags):
    hostile = klog.slow_read(ms=9_000, agent=HOSTILE, path=f"/api/v1/pods/{'長' * 99}{HOSTILE}")
    data = (DATA / "v1.34-json.log").read_bytes() + saved(hostile, form="json")
    lines = execute("report", *flags, "-", stdin=data).stdout.splitlines()

    assert all(line.isprintable() and len(line) + line.count("長") <= 80 for line in lines)
    assert any("[bold]<script>" in line for line in lines)


def test_a_terminal_gets_colour():
    leader, follower = pty.openpty()
    variables = environment({"TERM": "xterm", "NO_COLOR": ""})
    with subprocess.Popen([*COMMAND, "report", DEMO_LOG], stdout=follower, env=variables):
        os.close(follower)
        shown = b""
        with suppress(OSError), open(leader, "rb", buffering=0) as screen:  # noqa: PTH123
            while data := screen.read(4096):
                shown += data
    assert b"\x1b[1;31mCRITICAL" in shown


def test_the_page_escapes_a_logs_text_and_names_no_other_resource():
    page = render_page(summary_of(saved(klog.slow_read(agent=HOSTILE))))
    assert "&lt;script&gt;alert(1)&lt;/script&gt;\\x1b[2J" in page
    assert "<script" not in page
    assert {url[:1] for url in re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page)} == {"#"}


def test_a_long_log_keeps_its_totals_and_its_worst_and_says_what_is_left_out():
    count = MAX_ROWS + 200
    reads = (klog.slow_read(3 * n, 600 + n, number=n, agent=f"c{n}/1") for n in range(count))
    summary = summary_of(saved(*reads))

    assert (summary.by_client.total, summary.stalls.count) == (count, count)
    assert len(summary.by_client) == MAX_ROWS + 1
    kept_ms = [trace.duration_ns // 10**6 for trace in summary.slowest.ranked()]
    assert kept_ms == list(range(599 + count, 599 + count - MAX_TRACES, -1))
    assert f"{count - MAX_TRACES} faster traces are left out" in render_page(summary)
    assert findings(summary)[0].headline.startswith("etcd stalled 1,200 times")


def test_the_timeline_widens_its_bins_and_loses_no_count():
    timeline = Timeline()
    for second in range(1, 10_001):
        timeline.add("", "errors", second * SECOND)

    cells = timeline.cells("", "errors", (0, 10_000 * SECOND), 10)

    assert (sum(cells), max(cells) - min(cells) < 20) == (10_000, True)
    assert len(timeline._lanes["", "errors"]) <= MAX_BINS + 1


def test_the_live_page_forgets_the_oldest(monkeypatch):
    monkeypatch.setattr(recent, "MAX_BYTES", 20_000)
    window = recent.Recent("", "", None)
    reads = (klog.slow_read(100 * n, number=n, agent=f"client-{n}/1") for n in range(50))
    window.observe(read(saved(*reads)))
    page = window.page()
    assert ("client-49" in page, "client-40" in page) == (True, False)


def test_a_restart_that_turns_traces_on_says_nothing_of_the_time_before():
    flag = klog.line(3_600, "flags.go", 'FLAG: --v="2"')
    data = saved(klog.started(0, "v1.34.3"), flag, klog.started(3_601, "v1.34.3"))
    text = execute("report", "-", stdin=data).stdout
    assert "Before 09:02:10 this log may be unable to show slow requests." in text
    assert "No slow handler" not in text
