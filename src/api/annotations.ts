import { parseDuration } from '../adapter.ts';
import { parseReferences, type WrittenReference } from './references.ts';
import { GROUP } from './resync.ts';

export const ANNOTATION_PREFIX = `${GROUP}/`;
export const IGNORE_ANNOTATION = `${ANNOTATION_PREFIX}ignore`;
const OURS = ['enabled', 'sources', 'exclude', 'debounce', 'min-interval', 'hold', 'check-values'];
const LONGEST_QUOTE = 80;

/** What an owner's annotations ask for. A bad value is left out and named in `warnings`. */
export interface OwnerSettings {
  enabled?: boolean;
  hold?: boolean;
  checkValues?: boolean;
  debounce?: number;
  minInterval?: number;
  sources: WrittenReference[];
  exclude: WrittenReference[];
  /** The adapter's own. */
  adapter: Record<string, string>;
  warnings: string[];
}

export function isTrue(text: string | undefined): boolean {
  return text?.trim().toLowerCase() === 'true';
}

export function readSettings(
  annotations: Readonly<Record<string, string>>,
  namespace: string,
  adapterChoices: Record<string, string[]> = {},
): OwnerSettings {
  const warnings: string[] = [];
  const reject = (name: string, value: string, expected: string) => {
    warnings.push(
      `${ANNOTATION_PREFIX}${name}: "${value.slice(0, LONGEST_QUOTE)}" is ignored; write ${expected}.`,
    );
  };
  const choice = (name: string, choices: string[]) => {
    const value = annotations[name]?.trim().toLowerCase();
    if (value === undefined || choices.includes(value)) return value;
    reject(name, annotations[name] ?? '', choices.map((text) => `"${text}"`).join(' or '));
    return undefined;
  };
  const flag = (name: string) => {
    const value = choice(name, ['true', 'false']);
    return value === undefined ? undefined : value === 'true';
  };
  const duration = (name: string) => {
    const text = annotations[name];
    const value = text === undefined ? undefined : parseDuration(text);
    if (text !== undefined && value === undefined)
      reject(name, text, 'a duration such as 500ms, 30s or 1m30s');
    return value;
  };
  const references = (name: string) => {
    const { valid, invalid } = parseReferences(annotations[name] ?? '', namespace);
    for (const entry of invalid)
      reject(name, entry, 'secret/NAME, configmap/NAME#KEY or secret/NAMESPACE/NAME');
    return valid;
  };

  const adapter: Record<string, string> = {};
  for (const [name, choices] of Object.entries(adapterChoices)) {
    const value = choice(name, choices);
    if (value !== undefined) adapter[name] = value;
  }
  const known = [...OURS, ...Object.keys(adapterChoices)];
  for (const name of Object.keys(annotations).filter((name) => !known.includes(name))) {
    warnings.push(`${ANNOTATION_PREFIX}${name} means nothing on this object; it takes ${known.join(', ')}.`);
  }
  return {
    enabled: flag('enabled'),
    hold: flag('hold'),
    checkValues: flag('check-values'),
    debounce: duration('debounce'),
    minInterval: duration('min-interval'),
    sources: references('sources'),
    exclude: references('exclude'),
    adapter,
    warnings,
  };
}
