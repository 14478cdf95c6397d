# templates/prometheusrule.yaml fills in $RELEASE, the label matchers of one install, and $UNDELIVERED_AFTER.
- alert: GitopsResyncNoLeader
  expr: absent(gitops_resync_leader{$RELEASE} == 1)
  for: 5m
  labels: { severity: critical }
  annotations:
    summary: No replica of gitops-resync is acting.
    description: Changes wait until one does. Check the pods, their /readyz and the Lease.

- alert: GitopsResyncWatchDown
  expr: min by (cluster) (gitops_resync_watch_healthy{$RELEASE}) == 0
  for: 10m
  labels: { severity: warning }
  annotations:
    summary: gitops-resync cannot watch cluster {{ $labels.cluster }}.
    description: Changes there are caught up when the watch returns. The log has the cause.

- alert: GitopsResyncFailed
  expr: max by (adapter) (gitops_resync_owners{$RELEASE, phase="Failed"}) > 0
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: '{{ $value }} {{ $labels.adapter }} owner(s) failed to redeploy.'
    description: Run "gitops-resync status" for the owners and their reasons.

- alert: GitopsResyncBlocked
  expr: max by (adapter) (gitops_resync_owners{$RELEASE, phase="Blocked"}) > 0
  for: 30m
  labels: { severity: warning }
  annotations:
    summary: '{{ $value }} {{ $labels.adapter }} owner(s) need a person or a missing source.'
    description: Run "gitops-resync status" for the owners and their reasons.

- alert: GitopsResyncRolloutHalted
  expr: max by (policy, reason) (gitops_resync_stopped_rollouts{$RELEASE, reason!="AwaitingApproval"}) > 0
  for: 1m
  labels: { severity: warning }
  annotations:
    summary: A rollout under policy {{ $labels.policy }} has stopped ({{ $labels.reason }}).
    description: Run "gitops-resync status" for the cause. Correct or undo the change, or approve it.

- alert: GitopsResyncAwaitingApproval
  expr: max by (policy) (gitops_resync_stopped_rollouts{$RELEASE, reason="AwaitingApproval"}) > 0
  for: 15m
  labels: { severity: info }
  annotations:
    summary: '{{ $value }} rollout(s) under policy {{ $labels.policy }} wait for an approval.'
    description: Run "gitops-resync status" to see them, and "gitops-resync approve" to let one go.

- alert: GitopsResyncChangeUndelivered
  expr: max(gitops_resync_oldest_undelivered_change_seconds{$RELEASE}) > $UNDELIVERED_AFTER
  for: 5m
  labels: { severity: warning }
  annotations:
    summary: A change has been undelivered for {{ $value | humanizeDuration }}.
    description: Something still runs on old content. Run "gitops-resync status" to see what it waits for.

- alert: GitopsResyncApiErrors
  # 404 and 409 are ordinary answers.
  expr: |-
    sum(rate(gitops_resync_api_requests_total{$RELEASE, code=~"0|401|403|429|5.."}[5m]))
      / sum(rate(gitops_resync_api_requests_total{$RELEASE}[5m])) > 0.1
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: '{{ $value | humanizePercentage }} of the API requests of gitops-resync fail.'
    description: The code label of gitops_resync_api_requests_total says how, and the log says which.

- alert: GitopsResyncNotificationsDropped
  expr: sum(increase(gitops_resync_notifications_total{$RELEASE, outcome=~"failed|dropped"}[15m])) > 0
  labels: { severity: warning }
  annotations:
    summary: gitops-resync gave up on a notification.
    description: Resyncs are not affected. Check the webhook and the Secret that holds its URL.

- alert: GitopsResyncClusterNotWatched
  expr: max by (adapter) (gitops_resync_unwatched_owners{$RELEASE}) > 0
  for: 1h
  labels: { severity: info }
  annotations:
    summary: '{{ $value }} {{ $labels.adapter }} owner(s) read sources in a cluster that is not watched.'
    description: They are not resynced. Set adapters.fleet.downstream, or install gitops-resync in that cluster.
