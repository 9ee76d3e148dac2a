"""Stalls, and etcd's errors."""

from collections import Counter
from collections.abc import Iterator

from exporter.events import ErrorKind
from exporter.printable import printable
from exporter.report.findings import leases
from exporter.report.findings.finding import Finding
from exporter.report.overlap import reaches
from exporter.report.summary import Summary
from exporter.report.wording import counted, duration, listed, times

_DISK_OR_NETWORK = (
    "etcd_disk_wal_fsync_duration_seconds and etcd_disk_backend_commit_duration_seconds for the "
    "disk; etcd_network_peer_round_trip_time_seconds for the network."
)
_ERRORS: dict[ErrorKind, str] = {
    "etcd_unreachable": "could not be reached",
    "etcd_timeout": "timed out",
    "etcd_leader_changed": "changed its leader",
    "etcd_retry": "failed a call that its client then retried or gave up",
}


def stalls(summary: Summary) -> Iterator[Finding]:
    total = summary.stalls
    if not total.count:
        return
    kept = summary.longest_stalls.ranked()
    headline = (
        f"etcd stalled {times(total.count)}, for {'up to ' * (total.count > 1)}"
        f"{duration(total.worst_ns)}"
    )
    held = {name for stall in kept for name in stall.leases}
    closest = [name for name in leases.closest_to_deadline(summary) if name in held]
    if closest and not summary.leases_at_risk:  # or they have findings of their own
        headline += f"; {leases.waited(summary, closest[0])}"
    began = f"began at {summary.clock(kept[0].start_ns)}"
    requests = counted(summary.stalled_requests, "request")
    evidence = (
        f"It {began} and held up {requests}."
        if total.count == 1
        else f"The stalls took {duration(total.total_ns)} in all and held up {requests}; the "
        f"longest {began}."
    )
    if len(summary.apiservers) > 1:
        evidence += f" {_across_apiservers(summary)}"
    evidence += " The log shows that etcd was slow to answer, not why."
    yield Finding("warning", f"{headline}.", evidence, _DISK_OR_NETWORK)


def _across_apiservers(summary: Summary) -> str:
    found = reaches(summary)
    everywhere = [it.stall for it in found if it.is_everywhere]
    alone = Counter(it.stall.source for it in found if it.is_alone)
    sentences = ["Each apiserver's stalls are counted apart."]
    if everywhere:
        sentences.append(
            f"{len(everywhere)} hit every apiserver at once (the longest at "
            f"{summary.clock(everywhere[0].start_ns)}), which points to etcd's leader or quorum."
        )
    if alone:
        names = listed([printable(name, 80) for name, _ in alone.most_common()])
        sentences.append(
            f"{alone.total()} showed on one alone ({names}), which points to that node or its "
            "etcd member, unless the others were idle."
        )
    return " ".join(sentences)


def errors(summary: Summary) -> Iterator[Finding]:
    lines = summary.error_lines
    if lines["etcd_no_space"]:
        yield Finding(
            "critical",
            "etcd is out of space and refused writes.",
            f"{counted(lines['etcd_no_space'], 'line', 'says|say')} 'database space exceeded'.",
            "etcdctl alarm list; then compact, defragment and disarm the alarm.",
        )
    kinds = [kind for kind in _ERRORS if lines[kind]]
    if not (kinds or summary.failed_txns):
        return
    evidence = [f"{counted(lines[it], 'line', 'says|say')} that it {_ERRORS[it]}" for it in kinds]
    if summary.failed_txns:
        evidence.insert(0, f"{counted(summary.failed_txns, 'txn')} in slow requests failed")
    yield Finding(
        "warning" if summary.failed_txns or kinds != ["etcd_retry"] else "note",
        "Calls to etcd failed.",
        f"{'; '.join(evidence)}. One failed request may write several lines.",
        "etcdctl endpoint status --cluster, and etcd_server_leader_changes_seen_total.",
    )
