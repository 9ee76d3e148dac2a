"""Leader leases that waited."""

from collections.abc import Iterator

from exporter.report.findings.finding import Finding, worst_trace
from exporter.report.summary import Summary
from exporter.report.wording import counted, duration, listed

_MAX_FINDINGS = 3
_OWNERS = {
    "kube-system/kube-scheduler": "the scheduler's lease",
    "kube-system/kube-controller-manager": "the controller manager's lease",
    "kube-system/cloud-controller-manager": "the cloud controller manager's lease",
}


def closest_to_deadline(summary: Summary) -> list[str]:
    """The leader leases, by how much of its deadline each one's worst request took."""
    deadlines_ns, leases = summary.lease_deadlines_ns, summary.leader_leases
    return sorted(deadlines_ns, key=lambda name: -leases[name,].worst_ns / deadlines_ns[name])


def waited(summary: Summary, name: str) -> str:
    worst_ns, deadline_ns = summary.leader_leases[name,].worst_ns, summary.lease_deadlines_ns[name]
    lease = _OWNERS.get(name, f"lease {name}")
    return f"{lease} waited {duration(worst_ns)} of an assumed {duration(deadline_ns)} deadline"


def at_risk(summary: Summary) -> Iterator[Finding]:
    names = [name for name in closest_to_deadline(summary) if (name,) in summary.leases_at_risk]
    for name in names[:_MAX_FINDINGS]:
        tally, failed = summary.leases_at_risk[name,], summary.leases_failed.get((name,))
        what = "took half the deadline or more"
        if failed:
            what = "failed" if failed.count == tally.count else f"failed or {what}"
        standby = " The worst is a GET, which may be a standby's." if tally.note == "GET" else ""
        yield Finding(
            "critical",
            f"A leader may have exited: {waited(summary, name)}.",
            f"{counted(tally.count, 'request')} on it {what}, the last at "
            f"{summary.clock(tally.last_ns)}{worst_trace(tally)}. Kubernetes' own leaders give up "
            f"on an attempt at half the deadline.{standby}",
            "whether its holder restarted, and its log for 'failed to renew lease'. If its real "
            "deadline differs, pass --lease-deadline.",
        )
    if rest := names[_MAX_FINDINGS:]:
        yield Finding(
            "critical",
            f"{counted(len(rest), 'more leader lease', 'was|were')} at risk: {listed(rest)}.",
        )
