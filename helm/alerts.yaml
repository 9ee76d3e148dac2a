# A plain Prometheus rules file, and the source of the chart's PrometheusRule. The chart rewrites
# the start of the two links in each alert; without the chart, search and replace them.
#
# Growth is the last value less the least, never increase(): after a restart without state the
# counters start again from the log on disk, and increase() would take all of it for new.
# Nothing is aggregated, so alerts keep `cluster` and whatever else their target has.
groups:
  - name: apiserver-log
    rules:
      # Ordinary bootstraps have short stalls: the worst that was measured adds up to 12 s.
      - alert: ApiserverEtcdStalling
        expr: |
          last_over_time(apiserver_log_etcd_stalled_seconds_total[5m])
            - min_over_time(apiserver_log_etcd_stalled_seconds_total[5m])
          >= 15
        labels:
          severity: warning
        annotations:
          summary: Requests are waiting for etcd.
          description: >-
            kube-apiserver on {{ $labels.instance }} had requests waiting for etcd during
            {{ printf "%.0f" $value }} s of the last 5 minutes.
          runbook_url: docs/alerts.md#apiserveretcdstalling
          dashboard_url: &dashboard >-
            http://localhost:3000/d/apiserver-log-exporter?from=now-1h&to=now
            {{- with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}
            {{- with $labels.instance }}&var-node={{ urlquery . }}{{ end }}

      # This and the next two go by the log's own time. A counter could not tell a first failure,
      # whose series is new, from an old one that a new exporter has just read.
      - alert: ApiserverLeaderLeaseAtRisk
        expr: |
          time() - last_over_time(apiserver_log_lease_last_at_risk_timestamp_seconds[5m])
          < 300
        labels:
          severity: critical
        annotations:
          summary: A leader may lose its lease and exit.
          description: >-
            A request on the lease {{ $labels.lease }} failed or took half its deadline, at
            kube-apiserver on {{ $labels.instance }}, {{ humanizeDuration $value }} ago.
          runbook_url: docs/alerts.md#apiserverleaderleaseatrisk
          dashboard_url: *dashboard

      - alert: ApiserverWebhookFailingOpen
        expr: |
          time() - last_over_time(apiserver_log_webhook_last_failure_timestamp_seconds{mode="open"}[5m])
          < 300
        labels:
          severity: warning
        annotations:
          summary: Requests are admitted without a policy check.
          description: >-
            kube-apiserver on {{ $labels.instance }} could not call the webhook {{ $labels.webhook }}
            and skipped it, last {{ humanizeDuration $value }} ago.
          runbook_url: docs/alerts.md#apiserverwebhookfailingopen
          dashboard_url: *dashboard

      - alert: ApiserverWebhookFailingClosed
        expr: |
          time() - last_over_time(apiserver_log_webhook_last_failure_timestamp_seconds{mode="closed"}[5m])
          < 300
        labels:
          severity: critical
        annotations:
          summary: Requests are refused because a webhook does not answer.
          description: >-
            kube-apiserver on {{ $labels.instance }} could not call the webhook {{ $labels.webhook }}
            and refused the request, last {{ humanizeDuration $value }} ago.
          runbook_url: docs/alerts.md#apiserverwebhookfailingclosed
          dashboard_url: *dashboard

      # Calls over 1 s now, less those at the window's start. A series that appeared while the
      # exporter was being scraped started from 0. Quick calls are logged too when the request is
      # slow for another reason, so the count alone would blame a webhook for etcd.
      - alert: ApiserverWebhookSlow
        expr: |
          last_over_time(apiserver_log_slow_webhook_call_duration_seconds_count[10m])
            - ignoring (le)
          last_over_time(apiserver_log_slow_webhook_call_duration_seconds_bucket{le=~"1|1.0"}[10m])
          -
          (
            0 * last_over_time(apiserver_log_slow_webhook_call_duration_seconds_count[10m])
              unless apiserver_log_slow_webhook_call_duration_seconds_count offset 10m
              and ignoring (webhook, version) apiserver_log_exporter_build_info offset 10m
            or
            min_over_time(apiserver_log_slow_webhook_call_duration_seconds_count[10m])
              - ignoring (le)
            min_over_time(apiserver_log_slow_webhook_call_duration_seconds_bucket{le=~"1|1.0"}[10m])
          )
          >= 5
        labels:
          severity: warning
        annotations:
          summary: A webhook is holding requests up.
          description: >-
            {{ $value }} calls from kube-apiserver on {{ $labels.instance }} to the webhook
            {{ $labels.webhook }} took over 1 s in the last 10 minutes.
          runbook_url: docs/alerts.md#apiserverwebhookslow
          dashboard_url: *dashboard

      - alert: ApiserverRestartLoop
        expr: |
          last_over_time(apiserver_log_apiserver_starts_total[30m])
            - min_over_time(apiserver_log_apiserver_starts_total[30m])
          >= 3
        labels:
          severity: warning
        annotations:
          summary: kube-apiserver keeps restarting.
          description: >-
            kube-apiserver on {{ $labels.instance }} started {{ $value }} times in the last 30 minutes.
          runbook_url: docs/alerts.md#apiserverrestartloop
          dashboard_url: *dashboard

  - name: apiserver-log-exporter
    rules:
      - alert: ApiserverLogExporterBlind
        expr: apiserver_log_exporter_blind == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot see slow requests.
          description: >-
            The exporter on {{ $labels.instance }} is blind ({{ $labels.reason }}), so its silence
            says nothing about that apiserver.
          runbook_url: docs/alerts.md#apiserverlogexporterblind
          dashboard_url: *dashboard

      - alert: ApiserverLogExporterBehind
        expr: apiserver_log_exporter_unread_bytes > 1024 * 1024
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The exporter is not keeping up with the log.
          description: >-
            The exporter on {{ $labels.instance }} has {{ humanize1024 $value }}B of log left to
            read, so its alerts come late.
          runbook_url: docs/alerts.md#apiserverlogexporterbehind
          dashboard_url: *dashboard

      # A gap found at start-up is there from the first scrape, so it never shows as growth.
      - alert: ApiserverLogExporterLostLog
        expr: |
          apiserver_log_exporter_gaps_total > 0
            and (
              apiserver_log_exporter_gaps_total > min_over_time(apiserver_log_exporter_gaps_total[30m])
              or time() - process_start_time_seconds < 30 * 60
            )
        labels:
          severity: warning
        annotations:
          summary: A part of the log was never read.
          description: >-
            The exporter on {{ $labels.instance }} lost its place in the log in the last 30 minutes.
            What the apiserver wrote in the gap is not counted.
          runbook_url: docs/alerts.md#apiserverlogexporterlostlog
          dashboard_url: *dashboard

      - alert: ApiserverLogExporterSkippingRecords
        expr: |
          last_over_time(apiserver_log_exporter_unparsed_records_total[15m])
            - min_over_time(apiserver_log_exporter_unparsed_records_total[15m])
          > 0
        labels:
          severity: warning
        annotations:
          summary: Log records are being skipped.
          description: >-
            The exporter on {{ $labels.instance }} skipped {{ $value }} records
            ({{ $labels.reason }}) in the last 15 minutes.
          runbook_url: docs/alerts.md#apiserverlogexporterskippingrecords
          dashboard_url: *dashboard

      - alert: ApiserverLogExporterDroppingSpans
        expr: |
          last_over_time(apiserver_log_exporter_spans_dropped_total[15m])
            - min_over_time(apiserver_log_exporter_spans_dropped_total[15m])
          > 0
        labels:
          severity: warning
        annotations:
          summary: Traces are being lost.
          description: >-
            The exporter on {{ $labels.instance }} dropped {{ $value }} spans ({{ $labels.reason }})
            in the last 15 minutes. Metrics are not affected.
          runbook_url: docs/alerts.md#apiserverlogexporterdroppingspans
          dashboard_url: *dashboard

      # Scrapes also fail while a new pod reads its backlog.
      - alert: ApiserverLogExporterDown
        expr: up{job="apiserver-log-exporter"} == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An exporter cannot be scraped.
          description: >-
            Scrapes of the exporter on {{ $labels.instance }} have failed for 15 minutes.
          runbook_url: docs/alerts.md#apiserverlogexporterdown
          dashboard_url: *dashboard

      # absent() knows no cluster, and one live cluster would hide the others: remember them.
      - alert: ApiserverLogExporterAbsent
        expr: |
          group by (cluster) (last_over_time(apiserver_log_exporter_build_info[6h]))
            unless group by (cluster) (apiserver_log_exporter_build_info)
          or on () absent(apiserver_log_exporter_build_info)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No exporter is reporting.
          description: >-
            No exporter{{ with $labels.cluster }} of the cluster {{ . }}{{ end }} has been scraped
            for 15 minutes.
          runbook_url: docs/alerts.md#apiserverlogexporterabsent
          dashboard_url: *dashboard
