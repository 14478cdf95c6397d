import { knownAs, type Owner, summaryOf } from '../inspect/owner.ts';
import type { Progress } from '../inspect/progress.ts';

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
