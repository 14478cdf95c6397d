import type { Adapter } from '../../adapter.ts';
import type { RunConfig } from '../../config/options.ts';
import { createAdapters, kindsOwnedBy, switchedOffAdapters } from '../../manager/setup.ts';
import { OWNER_ANNOTATIONS } from '../marks.ts';

/** The adapters that are on, and those that are off, to tell what they would track. */
export async function adaptersFor(
  config: RunConfig,
  purpose?: 'audit' | 'sources',
): Promise<{ adapters: Adapter[]; switchedOff: string[] }> {
  const on = await createAdapters(config);
  const off = switchedOffAdapters(config, on);
  const taken = new Set(on.flatMap(kindsOwnedBy));
  const adapters = [...on, ...off].map((adapter) => {
    const unsupported = (purpose ? [] : (adapter.unsupported ?? [])).filter(
      ({ group, kind }) => !taken.has(`${group}/${kind}`),
    );
    return {
      ...adapter,
      owners: [...adapter.owners, ...unsupported],
      optional: [...(adapter.optional ?? []), ...unsupported],
      sourceMarks: [...(adapter.sourceMarks ?? []), ...OWNER_ANNOTATIONS],
    };
  });
  return { adapters, switchedOff: off.map(({ name }) => name) };
}
