/** The `argocdPlugins` option: what the operator knows that plugins read. */
import { z } from 'zod';
import { selects, type SourceKind } from '../../src/adapter.ts';
import { canExist } from './names.ts';

export interface RuleSource {
  kind: SourceKind;
  /** Default: the Application's. */
  namespace?: string;
  name: string;
  key?: string;
}

function parseSource(text: string): RuleSource | undefined {
  const match = /^(?:(secrets?)|configmaps?|cms?)\/(?:([^/#]+)\/)?([^/#]+)(?:#(.+))?$/i.exec(text);
  if (!match) return undefined;
  const [, secret, namespace, name = '', key] = match;
  const source: RuleSource = { kind: secret ? 'Secret' : 'ConfigMap', namespace, name, key };
  return canExist(source) ? source : undefined;
}

const source = z.string().transform((text, context) => {
  const parsed = parseSource(text);
  if (parsed) return parsed;
  context.addIssue(
    `"${text}" is not of the form secret/[NAMESPACE/]NAME[#KEY] or configmap/[NAMESPACE/]NAME[#KEY]`,
  );
  return z.NEVER;
});

const expression = z
  .strictObject({
    key: z.string().min(1),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(z.string()).default([]),
  })
  .refine(({ operator, values }) => operator.endsWith('In') === values.length > 0, {
    error: 'In and NotIn need "values", and Exists and DoesNotExist take none',
  });

const selector = z.strictObject({
  matchLabels: z.record(z.string(), z.string()).default({}),
  matchExpressions: z.array(expression).default([]),
});

const rule = z
  .strictObject({
    plugin: z.string().min(1).optional(),
    selector: selector.optional(),
    sources: z.array(source).default([]),
    avpBackend: z.string().min(1).optional(),
  })
  .refine((value) => value.plugin ?? value.selector, { error: 'give "plugin", "selector" or both' })
  .refine((value) => value.sources.length > 0 || value.avpBackend, {
    error: 'give "sources", "avpBackend" or both',
  });

const rules = z.array(rule, { error: 'expected a list such as [{plugin: NAME, sources: [secret/NAME]}]' });

export type PluginRule = z.output<typeof rule>;

export function parsePluginRules(value: unknown): PluginRule[] {
  const result = rules.safeParse(value ?? []);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new Error(`${z.core.toDotPath(['argocdPlugins', ...(issue?.path ?? [])])}: ${issue?.message}`);
}

/** The rules for one source of an Application. */
export function matchingRules(
  all: PluginRule[],
  pluginName: string | undefined,
  labels: Record<string, string> = {},
): PluginRule[] {
  return all.filter(
    (candidate) =>
      (candidate.plugin === undefined || candidate.plugin === pluginName) &&
      (!candidate.selector || selects(candidate.selector, labels)),
  );
}
