import { InvalidArgumentError } from 'commander';
import { parseDuration } from '../adapter.ts';

const DAY = 86_400_000;
const CLOCK_SKEW = 60_000;
const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)? ?(Z|[+-]\d\d:?\d\d)$/i;

/** A Go duration that may begin with weeks and days, in milliseconds. */
function lengthOf(text: string): number | undefined {
  const [, weeks, days, rest = ''] = /^(?:(\d+)w)?(?:(\d+(?:\.\d+)?)d)?(.*)$/.exec(text.trim()) ?? [];
  const time = rest === '' && (weeks ?? days) ? 0 : parseDuration(rest);
  return time === undefined ? undefined : time + (7 * Number(weeks ?? 0) + Number(days ?? 0)) * DAY;
}

export function parseAge(text: string): number {
  const age = lengthOf(text);
  if (age === undefined) throw new InvalidArgumentError('Write a duration such as 90d or 12h');
  return age;
}

/** A duration before `now`, or a time with its zone. A time without one could mean two things. */
export function parseSince(given: string, now: number): number {
  const text = given.trim();
  const age = lengthOf(text);
  if (age !== undefined) return now - age;
  const time = TIME.test(text)
    ? Date.parse(text.toUpperCase().replace(' ', 'T').replace(' ', '').replace(',', '.'))
    : NaN;
  if (Number.isNaN(time))
    throw new InvalidArgumentError(
      'Write a duration such as 10m, or a time with its zone, such as 2027-01-31T09:30:00Z',
    );
  if (time > now + CLOCK_SKEW) throw new InvalidArgumentError('That time is in the future');
  return time;
}

/** Where nothing rests on the hour, a date will do. It means midnight in UTC. */
export function parseSinceOrDate(text: string, now: number): number {
  return parseSince(text.replace(/^\s*(\d{4}-\d\d-\d\d)\s*$/, '$1T00:00Z'), now);
}
