import { readChain } from '../inspect/chain.ts';
import { SetupError } from '../runtime/errors.ts';
import { explainOwner, type OwnerReport } from './why/explain-owner.ts';
import { explainSource, type SourceReport } from './why/explain-source.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { Selection } from '../inspect/selection.ts';
import { ownersOf, type Target } from '../inspect/target.ts';

export interface WhyReport {
  items: (SourceReport | OwnerReport)[];
}

export async function why(inspector: Inspector, selection: Selection): Promise<WhyReport> {
  const { targets } = selection;
  if (targets.some(({ type }) => type === 'source')) await readChain(inspector, selection);
  return { items: (await Promise.all(targets.map((target) => explain(inspector, target)))).flat() };
}

async function explain(inspector: Inspector, target: Target): Promise<WhyReport['items']> {
  if (target.type === 'source') return [await explainSource(inspector, target.source)];
  const owners = ownersOf(inspector.owners, target);
  if (owners.length === 0) {
    throw new SetupError(
      `${target.label} is no owner, and none that was read comes from it: ask about a source or an owner`,
    );
  }
  return owners.map((owner) => explainOwner(inspector, owner));
}
