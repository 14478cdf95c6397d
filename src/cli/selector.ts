import { InvalidArgumentError } from 'commander';
import type { LabelSelector } from '../adapter.ts';

const KEY = String.raw`(?:[a-z0-9.-]+/)?[A-Za-z0-9][\w.-]*`;
const EXISTS = new RegExp(String.raw`^(!?)\s*(${KEY})$`);
const EQUALITY = new RegExp(String.raw`^(${KEY})\s*(==?|!=)\s*([\w.-]*)$`);
const SET = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);

/** Reads a label selector as kubectl's `-l` does. */
export function parseSelector(text: string): LabelSelector {
  const terms = text.trim() === '' ? [] : text.split(/,(?![^(]*\))/);
  return { matchExpressions: terms.map((term) => parseTerm(term.trim())) };
}

function parseTerm(term: string): NonNullable<LabelSelector['matchExpressions']>[number] {
  const [, not, name] = EXISTS.exec(term) ?? [];
  if (name) return { key: name, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, operator, values = ''] = EQUALITY.exec(term) ?? SET.exec(term) ?? [];
  if (!key)
    throw new InvalidArgumentError('Write a label selector such as team=web or "tier in (a,b),!canary"');
  return {
    key,
    operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In',
    values: values.split(',').map((value) => value.trim()),
  };
}
