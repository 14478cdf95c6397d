import * as z from 'zod';
import { Path } from './json-path.ts';

/** Every message says what to write, as the place is all that is added to it. */
function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape).join(', ');
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown key "${issue.keys[0]}"; the keys are ${known}`
        : `must be a map with the keys ${known}`,
  });
}

function text(pattern: RegExp, expected: string) {
  const error = `must be ${expected}`;
  return z.string({ error }).regex(pattern, { error, abort: true });
}

function compile(source: string, context: z.RefinementCtx): Path {
  try {
    return new Path(source);
  } catch (error) {
    const cause = error instanceof Error ? error.message.split('\n')[0] : '';
    context.addIssue(`is not a valid JSONPath: ${cause}; write it like $.spec.refs[*].name`);
    return z.NEVER;
  }
}

const path = (example: string) => text(/^\$/, `a JSONPath such as ${example}`).transform(compile);

const singular = (example: string) =>
  path(example).refine((it) => it.singular, `must select one value, as ${example} does`);

/** A fixed value that fits `literal`, or a path to it. */
const value = (literal: string, expected: string) =>
  text(
    new RegExp(`^(?:[$@]|(?:${literal})$)`),
    `${expected}, or a JSONPath that starts with $ or @`,
  ).transform((source, context) => (/^[$@]/.test(source) ? compile(source, context) : source));

const flag = z.boolean({ error: 'must be true or false' });
const NAME = '[a-z0-9][a-z0-9.-]*';
const KEY = '[\\w.-]+';

const reference = fields({
  each: path('$.spec.valuesFrom[*]').optional(),
  kind: value('Secret|ConfigMap', 'Secret or ConfigMap'),
  name: value(NAME, 'a name'),
  namespace: value(NAME, 'a namespace').optional(),
  key: value(KEY, 'a key').optional(),
  defaultKey: text(new RegExp(`^${KEY}$`), 'a key such as values.yaml').optional(),
  optional: z
    .preprocess((it) => (typeof it === 'boolean' ? String(it) : it), value('true|false', 'true or false'))
    .optional(),
}).superRefine((rule, context) => {
  for (const [field, it] of Object.entries(rule)) {
    if (!(it instanceof Path) || field === 'each') continue;
    if (it.relative && !rule.each) {
      context.addIssue({
        code: 'custom',
        path: [field],
        message: 'starts with @, so add "each" or start it with $',
      });
    } else if (!it.singular && field !== 'name') {
      const message = 'must select one value; put the list in "each" and start this path with @';
      context.addIssue({ code: 'custom', path: [field], message });
    }
  }
});

const isWritable = ({ fields: [top] = [] }: Path) =>
  top !== undefined && !['metadata', 'status'].includes(top);

const counter = path('$.spec.restartCount').refine(
  isWritable,
  'must be a chain of field names outside metadata and status, such as $.spec.restartCount',
);

const TOKEN_PATH = "$.spec.template.metadata.annotations['resynced']";

const annotation = text(
  /^(\$.*|([a-z0-9][a-z0-9.-]{0,252}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)$/,
  `an annotation key such as example.com/requested-at, or a JSONPath such as ${TOKEN_PATH}`,
)
  .transform((source, context) => (source.startsWith('$') ? compile(source, context) : source))
  .refine(
    (it) => typeof it === 'string' || isWritable(it),
    `must be a chain of field names outside metadata and status, such as ${TOKEN_PATH}; for the object's own annotation, give its key alone`,
  );

const trigger = fields({ annotation: annotation.optional(), counter: counter.optional() }).refine(
  (it) => !it.annotation !== !it.counter,
  'must have either "annotation" or "counter"',
);

const confirm = fields({
  condition: text(/^[A-Za-z][\w./-]*$/, 'the type of a condition, such as Ready').optional(),
  handled: singular('$.status.lastHandledReconcileAt').optional(),
}).refine((it) => it.condition ?? it.handled, 'must have "condition", "handled" or both');

const list = <Item extends z.ZodType>(item: Item, of: string) =>
  z.array(item, { error: `must be a list of ${of}` }).min(1, `must be a list of ${of}, and not empty`);

const definition = fields({
  name: text(/^[a-z][a-z0-9-]{0,62}$/, 'a name of lower-case letters, digits and dashes'),
  group: text(/^([a-z0-9][a-z0-9.-]*)?$/, 'an API group without a version, such as helm.crossplane.io'),
  kind: text(/^[A-Z][A-Za-z0-9]*$/, 'a kind such as Release'),
  versions: list(text(/^[a-z][a-z0-9]*$/, 'a version such as v1beta1'), 'versions').optional(),
  references: list(reference, 'references'),
  trigger,
  confirm: confirm.optional(),
  suspended: singular('$.spec.suspend').optional(),
  crossNamespace: flag.optional(),
  optIn: flag.optional(),
});

const definitions = z
  .array(definition, { error: 'must be a list of adapters' })
  .superRefine((all, context) => {
    all.forEach(({ name, group, kind }, index) => {
      const earlier = all.slice(0, index);
      if (earlier.some((other) => other.name === name)) {
        context.addIssue({ code: 'custom', path: [index, 'name'], message: 'is used twice; rename one' });
      }
      if (earlier.some((other) => other.group === group && other.kind === kind)) {
        const message = 'already has an adapter; put all its references in one';
        context.addIssue({ code: 'custom', path: [index, 'kind'], message });
      }
    });
  });

export type Definition = z.output<typeof definition>;
export type ReferenceRule = z.output<typeof reference>;

/** Where the trigger is written, unless that is the object's own annotation. A write there raises the generation. */
export function specFieldOf({ trigger }: Definition): Path | undefined {
  return trigger.annotation instanceof Path ? trigger.annotation : trigger.counter;
}

/** Throws for the first mistake, with its place in the config file. */
export function parseDefinitions(input: unknown): Definition[] {
  const result = definitions.safeParse(input ?? []);
  if (result.success) return result.data;
  const { issues } = result.error;
  // A misspelt key also shows as a missing one, and the spelling is the better hint.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  throw new Error(`${z.core.toDotPath(['customAdapters', ...(issue?.path ?? [])])}: ${issue?.message}`);
}
