import { type Command, Option as Flag } from 'commander';
import type { Option, OptionValues } from '../adapter.ts';
import { SetupError } from '../kube/errors.ts';
import { readConfigFile } from './config-file.ts';
import { schemaOf } from './option-schema.ts';
import { ADAPTER_OPTIONS, RUN_OPTIONS } from './options.ts';

const VARIABLE_PREFIX = 'GITOPS_RESYNC_';
const LONGEST_QUOTE = 80;
/** Every command reads the same file, so each knows all of its keys. */
const ALL_OPTIONS: Record<string, Option> = { ...RUN_OPTIONS, ...ADAPTER_OPTIONS };

type Environment = Record<string, string | undefined>;

export function flagOf(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function variableOf(name: string): string {
  return VARIABLE_PREFIX + flagOf(name).replaceAll('-', '_').toUpperCase();
}

/** Adds `--config` and every option. Those that are not `shown` are left out of the help. */
export function addFlags(command: Command, shown: (name: string) => boolean = () => true): Command {
  command.option('--config <file>', 'a YAML file with these options as camelCase keys');
  for (const [name, option] of Object.entries(ALL_OPTIONS)) {
    const flag = `--${flagOf(name)}`;
    const preset = 'default' in option && option.default !== undefined ? ` (default: ${option.default})` : '';
    const declared = new Flag(`${flag}${placeholderOf(option)}`, option.description + preset);
    if (option.type === 'list')
      declared.argParser((value, earlier: string[] | undefined) => [...(earlier ?? []), value]);
    command.addOption(declared.hideHelp(!shown(name)));
    if (option.type === 'boolean')
      command.addOption(new Flag(`--no-${flagOf(name)}`).hideHelp(!option.default || !shown(name)));
  }
  return command;
}

/** Turns `--flag=false`, as Go programs take it, into the form that the parser knows. */
export function expandBooleans(argv: string[]): string[] {
  const booleans = Object.keys(ALL_OPTIONS).filter((name) => ALL_OPTIONS[name]?.type === 'boolean');
  return argv.map((argument) => {
    const [, flag, value] = /^--([a-z-]+)=(.*)$/.exec(argument) ?? [];
    const name = booleans.find((candidate) => flagOf(candidate) === flag);
    if (!name) return argument;
    return validate(name, value, `--${flag}`) ? `--${flag}` : `--no-${flag}`;
  });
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

function placeholderOf(option: Option): string {
  if (option.type === 'boolean') return '';
  if (option.type === 'choice') return ` <${option.choices.join('|')}>`;
  return ` <${'placeholder' in option ? option.placeholder : option.type === 'structure' ? 'yaml' : option.type}>`;
}

function readKeys(file: string): Map<string, unknown> {
  const values = new Map<string, unknown>();
  for (const [key, value] of Object.entries(readConfigFile(file))) {
    const name = Object.keys(ALL_OPTIONS).find((known) => key === known || key === flagOf(known));
    if (!name) throw new SetupError(`unknown key ${quote(key)} in ${file}: ${hintFor(key)}`);
    if (values.has(name)) throw new SetupError(`${name} is set twice in ${file}: remove one`);
    if (value !== null && value !== '') values.set(name, validate(name, value, `${key} in ${file}`));
  }
  return values;
}

function hintFor(key: string): string {
  const letters = (text: string) => text.toLowerCase().replace(/[^a-z]/g, '');
  const alike = Object.keys(ALL_OPTIONS).find((name) => oneSlipApart(letters(name), letters(key)));
  return alike
    ? `did you mean "${alike}"?`
    : 'the keys are the flags of "gitops-resync run --help", in camelCase';
}

/** Equal once a letter is dropped from either or both, which covers a slip, a gap and a swap. */
function oneSlipApart(a: string, b: string): boolean {
  const variants = (text: string) => [
    text,
    ...Array.from(text, (_, i) => text.slice(0, i) + text.slice(i + 1)),
  ];
  return Math.abs(a.length - b.length) <= 1 && variants(a).some((variant) => variants(b).includes(variant));
}

function validate(name: string, value: unknown, origin: string): unknown {
  const option = ALL_OPTIONS[name];
  if (!option) return undefined;
  const { schema, expected } = schemaOf(option);
  const result = schema.safeParse(value);
  if (!result.success) throw new SetupError(`bad value ${quote(value)} for ${origin}: write ${expected}`);
  return result.data;
}

function quote(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text;
}
