/** The controller's own reasons, for records and Events. Adapters add theirs. They are for people to read. */
export const REASONS = {
  baselined: 'Baselined',
  dryRun: 'DryRun',
  debouncing: 'Debouncing',
  held: 'Held',
  minInterval: 'MinInterval',
  rateLimited: 'RateLimited',
  deleteGrace: 'DeleteGrace',
  clusterUnreachable: 'ClusterUnreachable',
  triggered: 'Triggered',
  retrying: 'Retrying',
  sourceMissing: 'SourceMissing',
  sourceUnreadable: 'SourceUnreadable',
  tooManyReferences: 'TooManyReferences',
  tooLarge: 'TooLarge',
  kubeconfigRefused: 'KubeconfigRefused',
  recordRefused: 'RecordRefused',
  recordDamaged: 'RecordDamaged',
  refused: 'Refused',
  confirmTimeout: 'ConfirmTimeout',
  adapterError: 'AdapterError',
  outOfScope: 'OutOfScope',
  notOptedIn: 'NotOptedIn',
  optedOut: 'OptedOut',
  noReferences: 'NoReferences',
  deleting: 'Deleting',
  invalidConfiguration: 'InvalidConfiguration',
  flapping: 'Flapping',
  selfTriggering: 'SelfTriggering',
  stale: 'Stale',
  sourceIgnored: 'SourceIgnored',
  superseded: 'Superseded',
  undone: 'Undone',
  awaitingWave: 'AwaitingWave',
  awaitingApproval: 'AwaitingApproval',
  awaitingDependency: 'AwaitingDependency',
  outsideWindow: 'OutsideWindow',
  rolloutHalted: 'RolloutHalted',
  invalidValues: 'InvalidValues',
  valuesEmptied: 'ValuesEmptied',
  valuesEncrypted: 'ValuesEncrypted',
  unhealthy: 'Unhealthy',
  approved: 'Approved',
  approvalOutdated: 'ApprovalOutdated',
  dependencyIgnored: 'DependencyIgnored',
} as const;

/** Why a trigger must wait for its turn. */
export interface Delay {
  reason: string;
  /** Completes "Waiting for ...". */
  waitingFor: string;
  /** Without it, the owner is woken when its turn has come. */
  until?: number;
}
