import { closestMatch } from 'leven';
import type { OptionValues } from '../adapter.ts';
import { readPolicies } from '../rollout/policy-schema.ts';
import { SetupError } from '../runtime/errors.ts';
import { readConfigFile } from './file.ts';
import { ALL_OPTIONS, flagOf, type RUN_OPTIONS } from './options.ts';
import { schemaOf } from './schema.ts';

const VARIABLE_PREFIX = 'GITOPS_RESYNC_';
const LONGEST_QUOTE = 80;
/** Two swapped letters count as two. */
const MOST_SLIPS = 2;

type Environment = Record<string, string | undefined>;

export function variableOf(name: string): string {
  return VARIABLE_PREFIX + flagOf(name).replaceAll('-', '_').toUpperCase();
}

/** The value of every option: from its flag, else its variable, else the file, else `inherited`, else its default. */
export function resolveConfig(
  flags: Record<string, unknown>,
  environment: Environment,
  inherited: Record<string, unknown> = {},
): OptionValues<typeof RUN_OPTIONS> {
  const file = configFileOf(flags, environment);
  const fromFile = file ? readKeys(file) : new Map<string, unknown>();
  const values = Object.entries(ALL_OPTIONS).map(([name, option]) => {
    const variable = variableOf(name);
    if (flags[name] !== undefined) return [name, validate(name, flags[name], `--${flagOf(name)}`)];
    if (environment[variable]) return [name, validate(name, environment[variable], variable)];
    if (fromFile.has(name)) return [name, fromFile.get(name)];
    if (name in inherited)
      return [name, validate(name, inherited[name], `${name} on the controller's Lease`)];
    const preset = option.type === 'list' ? [] : 'default' in option ? option.default : undefined;
    return [name, preset === undefined ? undefined : validate(name, preset, 'a default')];
  });
  return Object.fromEntries(values) as OptionValues<typeof RUN_OPTIONS>;
}

export function configFileOf(flags: Record<string, unknown>, environment: Environment): string | undefined {
  return (flags.config as string | undefined) ?? environment[variableOf('config')];
}

/** Variables with our prefix that mean nothing, other than those that Kubernetes sets for a Service. */
export function strayVariables(environment: Environment): string[] {
  const known = ['config', ...Object.keys(ALL_OPTIONS)].map(variableOf);
  return Object.keys(environment).filter(
    (name) => name.startsWith(VARIABLE_PREFIX) && !known.includes(name) && !/_(PORT|SERVICE)(_|$)/.test(name),
  );
}

function readKeys(file: string): Map<string, unknown> {
  const values = new Map<string, unknown>();
  const { typed, written } = readConfigFile(file);
  for (const [key, value] of Object.entries(typed)) {
    const name = Object.keys(ALL_OPTIONS).find((known) => key === known || key === flagOf(known));
    if (!name) throw new SetupError(`unknown key ${quote(key)} in ${file}: ${hintFor(key)}`);
    if (values.has(name)) throw new SetupError(`${name} is set twice in ${file}: remove one`);
    // A label such as `version: 1.10` is text.
    const isText = name === 'policies' || ['string', 'list'].includes(ALL_OPTIONS[name]?.type ?? '');
    if (value !== null && value !== '')
      values.set(name, validate(name, isText ? written[key] : value, `${key} in ${file}`));
  }
  return values;
}

function hintFor(key: string): string {
  const letters = (text: string) => text.toLowerCase().replace(/[^a-z]/g, '');
  const typed = letters(key);
  const closest = closestMatch(typed, Object.keys(ALL_OPTIONS).map(letters), { maxDistance: MOST_SLIPS });
  const alike = Object.keys(ALL_OPTIONS).find((name) => letters(name) === closest);
  return alike
    ? `did you mean "${alike}"?`
    : 'the keys are the flags of "gitops-resync run --help", in camelCase';
}

export function validate(name: string, value: unknown, origin: string): unknown {
  const option = ALL_OPTIONS[name];
  if (!option) return undefined;
  const { schema, expected } = schemaOf(option);
  const result = schema.safeParse(value);
  if (!result.success) throw new SetupError(`bad value ${quote(value)} for ${origin}: write ${expected}`);
  if (name === 'policies') readPolicies(result.data, origin.replace(/^policies (in|on) /, ''));
  return result.data;
}

function quote(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text;
}
