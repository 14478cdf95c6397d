// Reads the `policies` option. Each message completes "KEY in ORIGIN: ...".
import { closestMatch } from 'leven';
import { z } from 'zod';
import { type LabelSelector, parseDuration } from '../adapter.ts';
import { NAMESPACE } from '../api/references.ts';
import { SetupError } from '../runtime/errors.ts';
import type { RolloutPolicy, Wave } from './policy.ts';
import { shadowersOf } from './shadowing.ts';
import { startsOf, type Window, Windows } from './windows.ts';

const MOST = { policies: 100, waves: 20, windows: 20 };
const DEFAULT_SKEW = 3_600_000;
const LONGEST_QUOTE = 60;
const MOST_SLIPS = 2;
const LABEL_NAME = '[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?';
const LABEL_KEY = new RegExp(`^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?${LABEL_NAME}$`);
const LABEL_VALUE = new RegExp(`^(${LABEL_NAME})?$`);
/** The file's scalars come as they were written. */
const NOTHING: unknown[] = [null, '', '~', 'null'];
const OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];
const BOOLEANS = z.stringbool({ truthy: ['true', 'yes', 'on'], falsy: ['false', 'no', 'off'] });

function quote(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text);
}

/** A value that YAML may have read as a number or a boolean. `read` gives undefined for a bad one. */
function scalar<T>(expected: string, read: (text: string) => T | undefined) {
  return z.unknown().transform((value, context) => {
    const text = z
      .union([z.string(), z.number(), z.boolean()])
      .transform(String)
      .safeParse(value)
      .data?.trim();
    const result = text === undefined ? undefined : read(text);
    if (result !== undefined) return result;
    const invalid = NOTHING.includes(value)
      ? 'it is empty'
      : `${text === undefined ? 'that' : quote(text)} is not valid`;
    const found = value === undefined ? 'it is missing' : invalid;
    context.addIssue(`${found}; write ${expected}`);
    return z.NEVER;
  });
}

const matching = (pattern: RegExp, expected: string) =>
  scalar(expected, (text) => (pattern.test(text) ? text : undefined));
const choice = <Word extends string>(words: Word[]) =>
  scalar(`one of ${words.join(', ')}`, (text) =>
    words.find((word) => word.toLowerCase() === text.toLowerCase()),
  );
const duration = scalar('a duration such as 30s, 5m or 4h', parseDuration);

/** A key without a value counts as absent. */
function optional<Schema extends z.ZodType>(schema: Schema) {
  return z.preprocess((value) => (NOTHING.includes(value) ? undefined : value), schema.optional()).optional();
}

function list<Item extends z.ZodType>(item: Item, what: string, most = Infinity) {
  return z
    .array(z.unknown(), { error: `write a list of ${what}` })
    .max(most, `there are more than ${most} ${what}; remove some`)
    .pipe(z.array(item) as z.ZodType<z.output<Item>[], unknown[]>);
}

function map<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape);
  const explain = ([key = '']: string[]) => {
    const closest = closestMatch(
      key.toLowerCase(),
      keys.map((known) => known.toLowerCase()),
      { maxDistance: MOST_SLIPS },
    );
    const alike = keys.find((known) => known.toLowerCase() === closest);
    return `unknown key ${quote(key)}; ${alike ? `did you mean "${alike}"?` : `the keys are ${keys.join(', ')}`}`;
  };
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? explain(issue.keys)
        : `write a map with the keys ${keys.join(', ')}`,
  });
}

const labelValue = matching(LABEL_VALUE, 'a label value, such as canary');
const LABEL_KEY_EXPECTED = 'a label key, such as tier or example.com/tier';
const expression = map({
  key: matching(LABEL_KEY, LABEL_KEY_EXPECTED),
  operator: choice(OPERATORS),
  values: optional(list(labelValue, 'label values')),
}).refine(({ operator, values = [] }) => operator.endsWith('In') === values.length > 0, {
  path: ['values'],
  error: 'write at least one for In and NotIn, and none for Exists and DoesNotExist',
});
const selector = map({
  matchLabels: optional(
    z.record(z.string().regex(LABEL_KEY), labelValue, {
      error: ({ code }) =>
        `write ${code === 'invalid_key' ? LABEL_KEY_EXPECTED : 'a map of labels, such as {tier: canary}'}`,
    }),
  ),
  matchExpressions: optional(list(expression, 'expressions')),
});

function readMaxUpdate(text: string): Wave['maxUpdate'] {
  const [, digits, percent] = /^([1-9]\d{0,8}) ?(%?)$/.exec(text) ?? [];
  if (!digits || (percent && Number(digits) > 100)) return undefined;
  return percent ? { percent: Number(digits) } : { count: Number(digits) };
}

const wave = map({
  selector: optional(selector),
  clusterSelector: optional(selector),
  soak: optional(duration),
  maxUpdate: optional(scalar('a number of 1 or more, or a percentage from 1% to 100%', readMaxUpdate)),
}).transform(({ soak = 0, ...rest }): Wave => ({ ...rest, soak }));

function hasStarts(schedule: string, timeZone: string): boolean {
  try {
    return Number.isFinite(startsOf({ schedule, timeZone })(0));
  } catch {
    return false;
  }
}

function readSchedule(text: string): string | undefined {
  const fields = text.split(/\s+/);
  return fields.length === 5 && hasStarts(fields.join(' '), 'UTC') ? fields.join(' ') : undefined;
}

const window = map({
  kind: choice<Window['kind']>(['allow', 'deny']),
  schedule: scalar(
    'five cron fields (minute, hour, day, month, weekday) for a time that exists, such as "0 22 * * MON-FRI"',
    readSchedule,
  ),
  duration: scalar('a duration of more than 0, such as 30m or 4h', (text) => {
    const length = parseDuration(text);
    return length === 0 ? undefined : length;
  }),
  timeZone: optional(
    scalar('a time zone such as Europe/Berlin or UTC', (text) =>
      text && hasStarts('0 0 * * *', text) ? text : undefined,
    ),
  ),
}).transform(({ timeZone = 'UTC', ...rest }): Window => ({ ...rest, timeZone }));

function isEmpty({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

function takesTheRest({ selector, clusterSelector }: Wave): boolean {
  return isEmpty(selector) && !clusterSelector;
}

const waves = list(wave, 'waves', MOST.waves).superRefine((all, context) => {
  const rest = all.findIndex(takesTheRest);
  if (rest < 0 || rest === all.length - 1) return;
  const message =
    'it has no selector and takes every owner that is left; give it one, or make it the last wave';
  context.addIssue({ code: 'custom', path: [rest], message });
});

/** Left empty, it would read as if it were on. */
const flag = scalar('true or false', (text) => BOOLEANS.safeParse(text).data).default(false);

const policy = map({
  name: matching(NAMESPACE, 'a name of lower-case letters, digits and dashes, such as production'),
  namespaces: optional(
    list(matching(NAMESPACE, 'a namespace name'), 'namespace names').refine(
      (names) => names.length > 0,
      'it is empty; name a namespace, or remove the key to match all',
    ),
  ),
  selector: optional(selector),
  clusterSelector: optional(selector),
  waves: optional(waves),
  windows: optional(list(window, 'windows', MOST.windows)),
  approval: flag,
  skew: optional(duration),
  trustRemoteHealth: flag,
}).transform(({ waves = [], windows = [], skew = DEFAULT_SKEW, ...rest }): RolloutPolicy => ({
  ...rest,
  windows,
  skew,
  waves: waves.some(takesTheRest) ? waves : [...waves, { soak: 0 }],
  schedule: new Windows(windows),
}));

const policies = list(policy, 'policies', MOST.policies).superRefine((all, context) => {
  const twin = all.findIndex(({ name }, i) => all.findIndex((other) => other.name === name) < i);
  if (twin >= 0)
    context.addIssue({
      code: 'custom',
      path: [twin, 'name'],
      message: 'another policy has this name; rename one',
    });
  for (const [index, later] of all.entries()) {
    const names = shadowersOf(later, all.slice(0, index)).map(({ name }) => quote(name));
    const message = `every owner that it matches is taken by ${names.join(' and ')} before it, so it would never apply; move it up, or narrow the earlier one`;
    if (names.length > 0) context.addIssue({ code: 'custom', path: [index], message });
  }
});

/** Throws a `SetupError` that names the key and the fix. */
export function readPolicies(value: unknown, origin = 'the options'): RolloutPolicy[] {
  const { data, error } = policies.safeParse(value ?? []);
  if (data) return data;
  // A misspelt key also leaves the right one missing, and the first is what helps.
  const issue = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0];
  const path = (issue?.path ?? []).map((step) =>
    typeof step === 'number' ? `[${step}]` : `.${quote(String(step)).slice(1, -1)}`,
  );
  throw new SetupError(`policies${path.join('')} in ${origin}: ${issue?.message}`);
}
