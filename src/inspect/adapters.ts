import { builtInAdapters } from '../../adapters/index.ts';
import type { Adapter, Option, OptionValues } from '../adapter.ts';
import type { RunConfig } from '../config/options.ts';
import { createAdapters } from '../manager/setup.ts';
import { OWNER_ANNOTATIONS } from '../query/marks.ts';

/** The adapters that are on, and those that are off, to tell what they would track. */
export async function adaptersFor(
  config: RunConfig,
  purpose?: 'audit',
): Promise<{ adapters: Adapter[]; switchedOff: string[] }> {
  const on = await createAdapters(config);
  const kindsOf = ({ owners }: Adapter) => owners.map(({ group, kind }) => `${group}/${kind}`);
  const taken = new Set(on.flatMap((adapter) => [adapter.name, ...kindsOf(adapter)]));
  const off = builtInAdapters
    .flatMap((module) => {
      // A module's first option is its switch.
      const [name = '', first] = Object.entries(module.options)[0] ?? [];
      const values = { ...config, [name]: true } as OptionValues<Record<string, Option>>;
      return first?.type === 'boolean' ? module.create(values) : [];
    })
    .filter((adapter) => ![adapter.name, ...kindsOf(adapter)].some((name) => taken.has(name)));
  const adapters = [...on, ...off].map((adapter) => {
    const unsupported = (purpose ? [] : (adapter.unsupported ?? [])).filter(
      ({ group, kind }) => !taken.has(`${group}/${kind}`),
    );
    return {
      ...adapter,
      owners: [...adapter.owners, ...unsupported],
      optional: [...(adapter.optional ?? []), ...unsupported],
      sourceMarks: [...(adapter.sourceMarks ?? []), ...(adapter.stampKeys ?? []), ...OWNER_ANNOTATIONS],
    };
  });
  return { adapters, switchedOff: off.map(({ name }) => name) };
}
