import { knownAs, type Owner, summaryOf } from './owner.ts';
import type { Progress } from './progress.ts';

export function rowOf(owner: Owner, progress: Progress) {
  const { lastChange, lastResync } = owner.record?.status ?? {};
  const unseen = progress.unseen(owner);
  return {
    ...owner.id,
    knownAs: knownAs(owner),
    adapter: owner.adapter,
    ...summaryOf(owner),
    lastChange,
    lastResync,
    unseenWrites: unseen.length > 0 ? unseen : undefined,
  };
}

export type OwnerRow = ReturnType<typeof rowOf>;
