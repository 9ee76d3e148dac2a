"""The source of dashboard.json: `python helm/dashboard.py > helm/dashboard.json`."""

import json

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
TARGETS = 'cluster=~"$cluster", instance=~"$node"'
GRID_WIDTH = 24


def series(metric, *matchers):
    return f"apiserver_log_{metric}{{{', '.join([TARGETS, *matchers])}}}"


def growth(metric, *matchers):
    """What a counter gained in one step of the graph.

    Most series here appear with their first event, which rate() and increase() would not show. So
    one that was missing while its exporter was being scraped is taken to have been 0. Looking 10
    minutes back keeps the events that fell between failed scrapes.
    """
    now = series(metric, *matchers)
    before = f"last_over_time({now}[10m] offset $__interval)"
    scraped = f"last_over_time({series('exporter_build_info')}[10m] offset $__interval)"
    return (
        f"clamp_min({now} - ({before} or 0 * {now} and on (cluster, instance, pod) {scraped}), 0)"
    )


def query(expression, legend, **options):
    return {"datasource": DATASOURCE, "expr": expression, "legendFormat": legend, **options}


def legend_of(labels):
    return " ".join(f"{{{{{label}}}}}" for label in labels.split(", "))


def gained(metric, by, legend=None):
    return query(f"sum by ({by}) ({growth(metric)}) > 0", legend or legend_of(by))


def panel(kind, title, description, queries, defaults, options, height):
    return {
        "type": kind,
        "title": title,
        "description": description,
        "datasource": DATASOURCE,
        "gridPos": {"h": height},
        "maxDataPoints": 120,
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "options": options,
        "targets": [{"refId": chr(ord("A") + i), **q} for i, q in enumerate(queries)],
    }


def tile(title, description, expression, color, unit="short", reducer="sum"):
    """A number that takes on `color` above 0. Not green at 0: a quiet log is not a healthy one."""
    steps = [{"color": "text", "value": None}, {"color": color, "value": 0.001}]
    defaults = {"unit": unit, "thresholds": {"mode": "absolute", "steps": steps}}
    options = {"reduceOptions": {"calcs": [reducer]}, "colorMode": "value", "graphMode": "none"}
    return panel("stat", title, description, [query(expression, "")], defaults, options, height=4)


def total(metric, *matchers):
    """0 while an exporter is scraped and has no such series; no data when none is."""
    return f"sum({growth(metric, *matchers)}) or 0 * count({series('exporter_build_info')})"


def graph(title, description, queries, unit, style, calc):
    defaults = {"unit": unit, "min": 0, "noValue": "Nothing logged", "custom": style}
    legend = {"showLegend": True, "displayMode": "table", "placement": "bottom", "calcs": [calc]}
    options = {"legend": legend, "tooltip": {"mode": "multi", "sort": "desc"}}
    return panel("timeseries", title, description, queries, defaults, options, height=9)


def bars(title, description, *queries, unit="short"):
    style = {"drawStyle": "bars", "fillOpacity": 80, "stacking": {"mode": "normal"}}
    return graph(title, description, queries, unit, style, calc="sum")


def lines(title, description, *queries, unit):
    return graph(title, description, queries, unit, {"drawStyle": "line"}, calc="lastNotNull")


def durations(title, description, histogram, by):
    buckets = f"sum by (le, {by}) ({growth(f'{histogram}_bucket')})"
    slowest = query(f"histogram_quantile(1, {buckets}) > 0", legend_of(by), exemplar=True)
    description += (
        " A dot is the upper bound of the slowest one's bucket, 60 s at most."
        " A diamond is an exemplar: it opens the trace."
    )
    style = {"drawStyle": "points", "pointSize": 6}
    return graph(title, description, [slowest], "s", style, calc="max")


def ranking(title, description, counts):
    defaults = {"unit": "short", "min": 0, "noValue": "Nothing logged"}
    defaults["color"] = {"mode": "fixed", "fixedColor": "blue"}
    options = {"reduceOptions": {"calcs": ["sum"]}, "orientation": "horizontal"}
    return panel("bargauge", title, description, [counts], defaults, options, height=9)


SECTIONS = {
    "In this time range": [
        tile(
            "Waiting for etcd",
            "Time inside etcd stalls, added up over the chosen nodes.",
            total("etcd_stalled_seconds_total"),
            "orange",
            unit="s",
        ),
        tile(
            "Lease requests at risk",
            "Requests on a leader lease that failed, or took half its deadline or more.",
            total("lease_requests_at_risk_total"),
            "red",
        ),
        tile(
            "Slow requests",
            "Requests that spent 500 ms or more in their handler. The log shows no others.",
            total("slow_request_duration_seconds_count"),
            "orange",
        ),
        tile(
            "Webhooks failed open",
            "Failed calls after which the request went on, unchecked.",
            total("webhook_failures_total", 'mode="open"'),
            "orange",
        ),
        tile(
            "Webhooks failed closed",
            "Failed calls after which the request was refused.",
            total("webhook_failures_total", 'mode="closed"'),
            "red",
        ),
        tile(
            "Blind exporters",
            "Exporters that cannot see slow requests now. Above 0, empty panels prove nothing.",
            f"sum(max by (cluster, instance) ({series('exporter_blind')}))",
            "red",
            reducer="last",
        ),
    ],
    "Slow requests": [
        bars(
            "Slow requests by cause",
            "The kind of work that took at least half of the request. storage_read is inferred.",
            gained("slow_request_duration_seconds_count", "cause"),
        ),
        durations(
            "Slowest request by cause",
            "Time in the handler, without authentication, authorization or queueing.",
            "slow_request_duration_seconds",
            "cause",
        ),
    ],
    "etcd": [
        bars(
            "Time stalled",
            "A wait is drawn when it ends. Stalls on all nodes at once point at etcd's leader.",
            gained("etcd_stalled_seconds_total", "instance"),
            unit="s",
        ),
        durations(
            "Longest stall",
            "A stall is drawn when it closes, 65 s after its last wait.",
            "etcd_stall_duration_seconds",
            "kind",
        ),
        durations(
            "Slowest txn",
            "Writes to etcd inside slow requests.",
            "slow_etcd_txn_duration_seconds",
            "operation",
        ),
    ],
    "Leases": [
        durations(
            "Slowest lease request",
            "Kubernetes' own leaders give up on a request at 5 s, and exit at 10 s.",
            "slow_lease_request_duration_seconds",
            "lease",
        ),
        bars(
            "Requests at risk by lease",
            "Requests on a leader lease that failed, or took half its deadline or more.",
            gained("lease_requests_at_risk_total", "lease"),
        ),
    ],
    "Admission webhooks": [
        bars(
            "Failed calls",
            "open: the request went on, unchecked. closed: it was refused.",
            gained("webhook_failures_total", "webhook, mode, reason"),
        ),
        durations(
            "Slowest call",
            "Webhook calls inside slow requests.",
            "slow_webhook_call_duration_seconds",
            "webhook",
        ),
        bars(
            "Denials",
            "The webhook answered, and said no. Only validating webhooks' denials are logged.",
            gained("webhook_denials_total", "webhook"),
        ),
    ],
    "Who was held up": [
        ranking(
            "Clients",
            "Slow requests by the product name in the user agent.",
            gained("slow_requests_by_client_total", "client"),
        ),
        ranking(
            "Resources",
            "Slow requests, under the labels of apiserver_request_total.",
            gained("slow_request_duration_seconds_count", "verb, resource, group"),
        ),
    ],
    "The apiserver": [
        bars(
            "Errors",
            "Error lines, of which one request may write several, and txns that failed.",
            gained("error_lines_total", "kind"),
            gained("etcd_txn_failures_total", "resource", "txn failed: {{resource}}"),
        ),
        bars("Starts", "Start-ups of the apiserver.", gained("apiserver_starts_total", "instance")),
        bars(
            "Quota evaluators added",
            "A resource's first write since the apiserver started. It is not a denial.",
            gained("quota_evaluators_added_total", "resource, group"),
        ),
    ],
    "The exporter": [
        lines(
            "Blind",
            "1 while the exporter cannot see slow requests.",
            query(series("exporter_blind"), "{{instance}} {{reason}}"),
            unit="short",
        ),
        lines(
            "Backlog",
            "Log that is not read yet, and spans that are not delivered yet.",
            query(series("exporter_unread_bytes"), "{{instance}} log"),
            query(series("exporter_span_queue_bytes"), "{{instance}} spans"),
            unit="bytes",
        ),
        bars(
            "Lost",
            "What did not reach the metrics or the traces, or reached them in part.",
            gained("exporter_gaps_total", "instance", "{{instance}} gaps"),
            gained("exporter_unparsed_records_total", "reason", "records: {{reason}}"),
            gained("exporter_spans_dropped_total", "reason", "spans: {{reason}}"),
            gained("exporter_label_overflows_total", "instance", "{{instance}} label overflows"),
            gained("incomplete_traces_total", "instance", "{{instance}} incomplete traces"),
        ),
        lines(
            "Memory",
            "Resident memory.",
            query(
                f"process_resident_memory_bytes{{{TARGETS}}}"
                f" and ignoring (version) {series('exporter_build_info')}",
                "{{instance}}",
            ),
            unit="bytes",
        ),
    ],
}


def laid_out(sections):
    """Each section's heading, and under it its panels side by side."""
    y = 0
    for title, panels in sections.items():
        position = {"x": 0, "y": y, "w": GRID_WIDTH, "h": 1}
        yield {"type": "row", "title": title, "collapsed": False, "gridPos": position}
        width, height = GRID_WIDTH // len(panels), panels[0]["gridPos"]["h"]
        for column, each in enumerate(panels):
            yield each | {"gridPos": {"x": column * width, "y": y + 1, "w": width, "h": height}}
        y += 1 + height


def variable(name, label, selector):
    return {
        "name": name,
        "type": "query",
        "datasource": DATASOURCE,
        "query": f"label_values(apiserver_log_exporter_build_info{selector}, {label})",
        "refresh": 2,
        "sort": 1,
        "multi": True,
        "includeAll": True,
        "allValue": ".*",  # Also matches where there is no such label, as with a single cluster.
        "current": {"text": "All", "value": "$__all"},
    }


DASHBOARD = {
    "uid": "apiserver-log-exporter",
    "title": "kube-apiserver log",
    "description": "What kube-apiserver logged about its slow requests and its webhooks.",
    "tags": ["kubernetes", "kube-apiserver"],
    "schemaVersion": 39,
    "graphTooltip": 1,
    "refresh": "30s",
    "time": {"from": "now-1h", "to": "now"},
    "templating": {
        "list": [
            {"name": "datasource", "type": "datasource", "query": "prometheus"},
            variable("cluster", "cluster", ""),
            variable("node", "instance", '{cluster=~"$cluster"}'),
        ]
    },
    "panels": [{"id": i, **each} for i, each in enumerate(laid_out(SECTIONS), start=1)],
}

if __name__ == "__main__":
    print(json.dumps(DASHBOARD, indent=2))
