"""What an operator should know, worst first. One subject a file."""

from typing import get_args

from exporter.report.findings import apiserver, coverage, etcd, leases, requests, webhooks
from exporter.report.findings.finding import Finding, Severity
from exporter.report.summary import Summary

__all__ = ["Finding", "findings"]

# Among findings of one severity, this is the order.
_SUBJECTS = (
    coverage.blind_spots,
    leases.at_risk,
    etcd.stalls,
    etcd.errors,
    webhooks.failures,
    apiserver.trouble,
    webhooks.slow,
    requests.slow_without_etcd,
    coverage.nothing_slow,
    webhooks.denials,
    coverage.skipped,
)


def findings(summary: Summary) -> list[Finding]:
    found = (finding for subject in _SUBJECTS for finding in subject(summary))
    return sorted(found, key=lambda finding: get_args(Severity).index(finding.severity))
