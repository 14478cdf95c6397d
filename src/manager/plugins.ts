import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as z from 'zod';
import type { Adapter } from '../adapter.ts';

const text = (pattern: RegExp, expected: string) =>
  z.string({ error: `must be ${expected}` }).regex(pattern, `must be ${expected}`);
const strings = z.array(z.string({ error: 'must be a string' }), { error: 'must be an array of strings' });
const method = z
  .custom<object>((value) => typeof value === 'function', { error: 'must be a function', abort: true })
  .refine((value) => value.constructor.name !== 'AsyncFunction', 'must not be async: an adapter does no I/O');

const kindFields = {
  group: text(/^([a-z0-9][a-z0-9.-]*)?$/, "an API group without a version, or '' for the core group"),
  kind: text(/^[A-Z][A-Za-z0-9]*$/, 'a kind such as Release'),
  versions: strings.min(1, 'must not be empty; leave it out for the preferred version').optional(),
  reduce: method,
  indexKeys: method.optional(),
};

const ownerKind = z.object(
  {
    ...kindFields,
    ordered: z.boolean({ error: 'must be true or false' }).optional(),
    describe: method,
    note: method,
    needsLiveNote: method.optional(),
    mayHaveRead: method.optional(),
    step: method,
  },
  { error: 'must be an OwnerKind object' },
);

const kinds = z.array(z.object(kindFields, { error: 'must be a Kind object' }), {
  error: 'must be an array of kinds',
});

const producerKind = z.object(
  {
    ...kindFields,
    produce: method,
    force: z
      .object({ patch: method, carries: method, outcome: method }, { error: 'must be a ForcedSync object' })
      .optional(),
  },
  { error: 'must be a ProducerKind object' },
);

const copier = z.object(
  {
    tool: text(/\S/, 'the name of the tool'),
    marks: strings,
    originalOf: method,
    remedy: text(/\S/, 'a sentence'),
  },
  { error: 'must be a Copier object' },
);

const adapter = z
  .object(
    {
      name: text(/^[a-z][a-z0-9-]{0,62}$/, 'a name of lower-case letters, digits and dashes'),
      owners: z.array(ownerKind, { error: 'must be an array of owner kinds' }).optional(),
      related: kinds.optional(),
      producers: z.array(producerKind, { error: 'must be an array of producer kinds' }).optional(),
      producerContext: kinds.optional(),
      copiers: z.array(copier, { error: 'must be an array of copiers' }).optional(),
      annotations: z.record(z.string(), strings, { error: 'must map names to their values' }).optional(),
      sourceMarks: strings.optional(),
      ownersKubeconfig: z.string({ error: 'must be the path of a file' }).optional(),
    },
    { error: 'must be an Adapter object, or an array of them: export default { name, owners }' },
  )
  .refine(({ owners, producers, copiers }) => [owners, producers, copiers].some((list) => list?.length), {
    path: ['owners'],
    error: 'must not be empty, unless it has producers or copiers',
  });

/** Imports each file and returns the adapters that it exports by default. */
export async function loadPlugins(files: string[]): Promise<Adapter[]> {
  const adapters: Adapter[] = [];
  for (const file of files) adapters.push(...validate(file, await importDefault(file)));
  return adapters;
}

async function importDefault(file: string): Promise<unknown> {
  if (!existsSync(file))
    throw new Error(`plugin ${file}: no such file; give the path of a JavaScript module`);
  try {
    const module = (await import(pathToFileURL(resolve(file)).href)) as { default?: unknown };
    return module.default;
  } catch (error) {
    const [reason] = (error instanceof Error ? error.message : String(error)).split('\n');
    throw new Error(`plugin ${file}: cannot be loaded: ${reason}${hintFor(error)}`, { cause: error });
  }
}

function hintFor(error: unknown): string {
  const code = error instanceof Error && 'code' in error ? error.code : undefined;
  if (code === 'ERR_MODULE_NOT_FOUND') return '; bundle what it imports into the one file';
  if (code === 'ERR_UNKNOWN_FILE_EXTENSION') return '; compile it to a .mjs file';
  return '';
}

function validate(file: string, exported: unknown): Adapter[] {
  const schema = Array.isArray(exported) ? z.array(adapter).min(1, 'must not be empty') : adapter;
  const [issue] = schema.safeParse(exported).error?.issues ?? [];
  if (issue) {
    const place = issue.path.length > 0 ? z.core.toDotPath(issue.path) : 'the default export';
    throw new Error(`plugin ${file}: ${place} ${issue.message}`);
  }
  // Not zod's copy: a View looks kinds up by identity.
  return ([exported].flat() as Partial<Adapter>[]).map(
    (each) => ({ ...each, owners: each.owners ?? [] }) as Adapter,
  );
}
