import type { Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import type { Inspector } from './inspector.ts';
import type { Owner } from './owner.ts';
import { type Named, ownersOf, resolve, type Target } from './target.ts';

/** What a command's arguments and `-n` choose. */
export interface Selection {
  targets: Target[];
  /** As of now. */
  owners(): Owner[];
  /** False for the other sources of the owners that were chosen by a source's name. */
  includesSource: (source: Source) => boolean;
}

export async function select(inspector: Inspector, names: Named[]): Promise<Selection> {
  const targets = (await Promise.all(names.map((named) => resolve(inspector, named)))).flat();
  const sources = targets.flatMap((target) => (target.type === 'source' ? sourceKey(target.source) : []));
  const owners = () =>
    targets.length > 0
      ? [...new Set(targets.flatMap((target) => ownersOf(inspector.owners, target)))]
      : inspector.ownersInNamespace;
  await inspector.learnRefusals(owners());
  return {
    targets,
    owners,
    includesSource: (source) =>
      sources.length === 0 || sources.length < targets.length || sources.includes(sourceKey(source)),
  };
}
