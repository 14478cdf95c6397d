/** The controller's own reasons, which are for people to read. Adapters add theirs. docs/reasons.md has each. */
export const DECLARED_REASONS = {
  // In the phase Current.
  Baselined: {
    meaning: 'No source has changed since it was first seen.',
    remedy: 'For the time before, run `audit`.',
  },
  DryRun: { meaning: 'Under `--dry-run` the trigger was only logged.' },
  // In the phase Pending.
  Debouncing: {
    meaning: 'The sources must be quiet for `--debounce`, up to `--max-delay`.',
    remedy: '`trigger` goes at once.',
  },
  Held: {
    meaning: '`--hold` is set, or `gitops-resync.io/hold` on it, its Namespace or its Fleet Cluster.',
    remedy: 'Lift it.',
  },
  AwaitingWave: {
    meaning: 'It waits for earlier waves, for `maxUpdate`, or for a copy of the source.',
    remedy: '`status` shows who is at work.',
  },
  OutsideWindow: { meaning: 'Its policy has no window open.', remedy: '`approve --now` passes that.' },
  AwaitingDependency: { meaning: 'An owner in its `dependsOn` has yet to confirm the change.' },
  MinInterval: { meaning: '`--min-interval` has not passed. It doubles, up to 5 min, while a source flaps.' },
  RateLimited: {
    meaning: 'It waits under `--rate` and `--burst`.',
    remedy: 'Raise them, if the tool can take it.',
  },
  DeleteGrace: { meaning: 'A deleted optional source has `--delete-grace` to return.' },
  ClusterUnreachable: {
    meaning: "The sources' cluster does not answer.",
    remedy: 'Check it, and its `kubeConfigSecret`.',
  },
  // In the phase Resyncing.
  Triggered: {
    meaning: 'The tool has not reported an outcome.',
    remedy: 'If that lasts, check that it runs.',
  },
  AwaitingRecovery: {
    meaning:
      'It failed on something that it renders, which was failing with earlier content. It is tried once more.',
  },
  Retrying: {
    meaning: 'The trigger met a network error, 401, 429 or 5xx.',
    remedy: 'Check the API server and its webhooks.',
  },
  // In the phase Blocked.
  Stale: {
    meaning: 'Its Helm release lacks a change from before it was tracked.',
    remedy: 'Run `trigger --stale`.',
  },
  AwaitingApproval: {
    meaning: 'Its policy asks for one, or no canary has shown the change to be good.',
    remedy: 'Run `approve`.',
  },
  RolloutHalted: {
    meaning: 'Another owner has failed with the change.',
    remedy: 'Correct it, undo it, or `approve`.',
  },
  InvalidValues: { meaning: 'The tool cannot parse the values.', remedy: 'Correct the line that is named.' },
  ValuesEmptied: { meaning: 'A key or a Helm value is now empty.', remedy: 'Restore it, or `approve`.' },
  ValuesEncrypted: { meaning: 'A key now holds ciphertext.', remedy: 'Have it decrypted, or `approve`.' },
  SelfTriggering: {
    meaning: 'Each rollout changes the source again.',
    remedy: 'Exclude the source, or run `trigger`.',
  },
  SourceMissing: {
    meaning: 'A required source or key does not exist.',
    remedy: 'Create it, or make it optional.',
  },
  SourceUnreadable: {
    meaning: 'A source is outside `--namespaces`, forbidden or too large.',
    remedy: 'Add its namespace, or grant reading it.',
  },
  TooManyReferences: {
    meaning: 'It has more than 1,000.',
    remedy: 'Narrow its patterns, or use `gitops-resync.io/exclude`.',
  },
  TooLarge: { meaning: 'The owner exceeds 16 MiB as JSON.', remedy: 'Move its inline data into a source.' },
  KubeconfigRefused: {
    meaning: 'A downstream kubeconfig is missing, forbidden, invalid, misplaced, or names a program or file.',
    remedy: 'Embed a token or certificate.',
  },
  RecordRefused: {
    meaning: 'A quota or an admission policy refuses its record, so nothing is triggered.',
    remedy: 'Allow `resyncs.gitops-resync.io`.',
  },
  // In the phase Failed.
  Refused: {
    meaning: 'The API server rejects the trigger, or has failed it for 30 s. It is retried.',
    remedy: 'Grant `patch`, or admit it.',
  },
  ConfirmTimeout: {
    meaning: 'No outcome came within `--confirm-timeout`. A late one counts.',
    remedy: 'Check the tool, or raise that.',
  },
  AdapterError: {
    meaning: 'The adapter threw on this owner.',
    remedy: 'Correct or report it, or opt the owner out.',
  },
  // Of an owner without a record.
  OutOfScope: { meaning: '`--namespaces`, `--exclude-namespaces` or `--namespace-selector` leaves it out.' },
  NotOptedIn: {
    meaning: 'It is a workload, or `--opt-in` is set.',
    remedy: 'Annotate it with `gitops-resync.io/enabled: "true"`.',
  },
  OptedOut: { meaning: 'It has `gitops-resync.io/enabled: "false"`.' },
  NoReferences: {
    meaning: 'It reads no source, or all are excluded or refused.',
    remedy: 'Declare them in `gitops-resync.io/sources`.',
  },
  Deleting: { meaning: 'It is being deleted.' },
  // Of Events.
  InvalidConfiguration: { meaning: 'An annotation is wrong. The others still work.', remedy: 'Correct it.' },
  Flapping: {
    meaning: 'A source keeps changing. Its last value is delivered.',
    remedy: 'Stop the writer, or exclude the key.',
  },
  Unhealthy: {
    meaning: 'The owner, or what it renders, has not stayed healthy, which halts the rollout.',
    remedy: 'Look at the pods.',
  },
  Approved: { meaning: 'A person has approved the change.' },
  ApprovalOutdated: {
    meaning: 'The content changed before the approval arrived.',
    remedy: 'Approve it again.',
  },
  Covered: { meaning: 'A deploy that is under way delivers the change.' },
  Recovered: { meaning: 'A failure has ended.' },
  DependencyIgnored: {
    meaning: 'A dependency was not waited for.',
    remedy: 'Correct `dependsOn`, or the waves.',
  },
  RecordDamaged: {
    meaning: 'Something else wrote the record, such as a restore without status.',
    remedy: 'If it was baselined again, run `audit`.',
  },
  // In the history, and in the condition Verified.
  Superseded: { meaning: 'Another change came during its delivery.' },
  Undone: { meaning: 'The old content returned before any trigger.' },
  SourceIgnored: { meaning: 'The release differs from its sources, but one is excluded or ignored.' },
} satisfies Record<string, { meaning: string; remedy?: string }>;

type Reason = keyof typeof DECLARED_REASONS;

/** Each reason by its name in camelCase. */
export const REASONS = Object.fromEntries(
  Object.keys(DECLARED_REASONS).map((reason) => [reason.charAt(0).toLowerCase() + reason.slice(1), reason]),
) as { readonly [Name in Reason as Uncapitalize<Name>]: Name };

/** Why a trigger must wait for its turn. */
export interface Delay {
  reason: string;
  /** Completes "Waiting for ...". */
  waitingFor: string;
  /** Without it, the owner is woken when its turn has come. */
  until?: number;
}
