import { parseDuration } from '../../src/adapter.ts';
import { NameList } from './name-list.ts';

export type Annotations = Readonly<Record<string, string>>;

const DOMAIN = 'reloader.stakater.com';
const AUTO = `${DOMAIN}/auto`;
export const SEARCH = `${DOMAIN}/search`;
export const MATCH = `${DOMAIN}/match`;
export const IGNORE = `${DOMAIN}/ignore`;
export const ROLLOUT_STRATEGY = `${DOMAIN}/rollout-strategy`;
export const PAUSED_AT = `deployment.${DOMAIN}/paused-at`;
export const PAUSE_PERIOD = `deployment.${DOMAIN}/pause-period`;

function keysOf(singular: string, plural: string) {
  return {
    auto: `${singular}.${DOMAIN}/auto`,
    reload: `${singular}.${DOMAIN}/reload`,
    exclude: `${plural}.exclude.${DOMAIN}/reload`,
  };
}

const TYPED = {
  Secret: keysOf('secret', 'secrets'),
  ConfigMap: keysOf('configmap', 'configmaps'),
  SecretProviderClass: keysOf('secretproviderclass', 'secretproviderclasses'),
};
export type SourceType = keyof typeof TYPED;

/** The annotations that ask for reloads. */
export const OPT_IN_KEYS = [AUTO, SEARCH, ...Object.values(TYPED).flatMap((key) => [key.auto, key.reload])];
export const EXCLUDE_KEYS = Object.values(TYPED).map((key) => key.exclude);
export const WORKLOAD_KEYS = [...OPT_IN_KEYS, ...EXCLUDE_KEYS, ROLLOUT_STRATEGY, PAUSE_PERIOD, PAUSED_AT];

// Go's strconv.ParseBool.
const TRUE = ['1', 't', 'T', 'true', 'True', 'TRUE'];
const FALSE = ['0', 'f', 'F', 'false', 'False', 'FALSE'];

/** Also those that are misspelt, but not the one that Reloader writes to restart pods. */
export function reloaderAnnotationsOf(annotations: Annotations = {}): Annotations | undefined {
  const entries = Object.entries(annotations).filter(
    ([key]) => key.includes(`${DOMAIN}/`) && key !== `${DOMAIN}/last-reloaded-from`,
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** What a workload asks for, for one type of source. The modes add up. */
export interface Rule {
  /** Everything that the pods read. Undefined when the workload does not say. */
  auto: boolean | undefined;
  /** What the pods read, if it carries `match`. */
  search: boolean;
  /** Whether the pods read it or not. */
  listed: NameList;
  excluded: Set<string>;
  problems: string[];
}

export type Rules = Record<SourceType, Rule>;

/** `workloads` holds the owner's annotations, then those of the Deployment whose template it borrows. */
export function readRules(workloads: Annotations[], template: Annotations = {}): Rules {
  return {
    Secret: readRule('Secret', workloads, template),
    ConfigMap: readRule('ConfigMap', workloads, template),
    SecretProviderClass: readRule('SecretProviderClass', workloads, template),
  };
}

function decidingKeys(type: SourceType): string[] {
  return [TYPED[type].reload, AUTO, TYPED[type].auto, SEARCH];
}

/** The first place that has any of a type's deciding keys decides alone, whatever their values. */
export function decides(annotations: Annotations, type: SourceType): boolean {
  return decidingKeys(type).some((key) => key in annotations);
}

/** The types of source that an opt-in key is about. */
export function typesOf(key: string): SourceType[] {
  return (Object.keys(TYPED) as SourceType[]).filter((type) => decidingKeys(type).includes(key));
}

function readRule(type: SourceType, workloads: Annotations[], template: Annotations): Rule {
  const keys = TYPED[type];
  const chosen = workloads.find((set) => decides(set, type)) ?? template;
  const autos = [AUTO, keys.auto].flatMap((key) => (chosen[key] ? [{ key, value: chosen[key] }] : []));
  const listed = new NameList(keys.reload, chosen[keys.reload]);
  const excluded = workloads.flatMap((set) => set[keys.exclude]?.split(',') ?? []);
  return {
    auto: autos.length > 0 ? autos.some(({ value }) => TRUE.includes(value)) : undefined,
    search: chosen[SEARCH] === 'true',
    listed,
    excluded: new Set(excluded.map((name) => name.trim())),
    problems: [
      ...listed.problems,
      ...autos
        .filter(({ value }) => !TRUE.includes(value) && !FALSE.includes(value))
        .map(({ key, value }) => `${key}: "${value.slice(0, 64)}" counts as false. Use "true" or "false".`),
    ],
  };
}

export function asksForReloads({ auto, search, listed }: Rule): boolean {
  return auto === true || search || listed.names.size > 0 || listed.hasPatterns || listed.problems.length > 0;
}

export function readPausePeriod(annotations: Annotations = {}): { period?: string; problem?: string } {
  const period = annotations[PAUSE_PERIOD];
  if (period === undefined) return {};
  if (parseDuration(period) !== undefined) return { period };
  return {
    problem: `${PAUSE_PERIOD}: "${period.slice(0, 64)}" is not a duration and is skipped. Use a form such as 30s or 5m.`,
  };
}
