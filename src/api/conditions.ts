import { type ResyncStatus, type StoredRecord, timestamp } from './resync.ts';

type Stored = { type?: string; lastTransitionTime?: string } | null;

const STATUS_OF_VERDICT = { Current: 'True', Stale: 'False', Unknown: 'Unknown' };

/** Ours, which are worked out from the rest of the status at every write. */
export function conditionsOf(status: ResyncStatus, known: StoredRecord | undefined, now: number): object[] {
  const { phase, reason, message, verification } = status;
  const time = timestamp(now).replace(/\.\d+/, '');
  const ready = phase === 'Current';
  const kept = ready === (known?.status?.phase === 'Current') ? known?.readyChangedAt : undefined;
  const conditions = [
    { type: 'Ready', status: ready ? 'True' : 'False', reason, message, lastTransitionTime: kept ?? time },
  ];
  if (!verification) return conditions;
  const verified = STATUS_OF_VERDICT[verification.verdict];
  const since =
    verification.verdict === known?.status?.verification?.verdict ? known.verifiedChangedAt : undefined;
  return [
    ...conditions,
    {
      type: 'Verified',
      status: verified,
      reason: verification.reason,
      message: `As of ${verification.at}: ${verification.message}`,
      lastTransitionTime: since ?? time,
    },
  ];
}

export function splitConditions(
  conditions: unknown,
): Pick<StoredRecord, 'readyChangedAt' | 'verifiedChangedAt' | 'otherConditions'> {
  const all = (Array.isArray(conditions) ? conditions : []) as Stored[];
  const changedAt = (type: string) => all.find((condition) => condition?.type === type)?.lastTransitionTime;
  const others = all.filter((condition) => condition?.type !== 'Ready' && condition?.type !== 'Verified');
  return {
    readyChangedAt: changedAt('Ready'),
    verifiedChangedAt: changedAt('Verified'),
    otherConditions: others.length > 0 ? others : undefined,
  };
}
