import { describe, expect, it } from 'vitest';
import { parseDuration } from '../../../src/adapter.ts';
import { Windows } from '../../../src/rollout/windows.ts';

const window =
  (kind) =>
  (schedule, duration, timeZone = 'UTC') => ({ kind, schedule, duration: parseDuration(duration), timeZone });
const [allow, deny] = [window('allow'), window('deny')];
const NIGHTS = allow('0 22 * * MON-FRI', '4h', 'Europe/Berlin');
const HALF_PAST_TWO = allow('30 2 * * *', '20m', 'Europe/Berlin');

function told({ open, until, opens }) {
  const time = Number.isFinite(until) ? new Date(until).toISOString().slice(0, 16) : 'ever';
  return `${open ? 'open until' : opens ? 'opens' : 'closed at least until'} ${time}`;
}

describe('windows', () => {
  it.each([
    ['none', [], '2027-01-04T12:00:00', 'open until ever'],
    ['before one', [NIGHTS], '2027-01-04T20:59:59.999', 'opens 2027-01-04T21:00'],
    ['at its start', [NIGHTS], '2027-01-04T21:00:00', 'open until 2027-01-05T01:00'],
    ['past midnight into Saturday', [NIGHTS], '2027-01-09T00:59:59.999', 'open until 2027-01-09T01:00'],
    ['at its end', [NIGHTS], '2027-01-09T01:00:00', 'opens 2027-01-11T21:00'],
    [
      'only a deny window, outside',
      [deny('0 9 * * *', '8h')],
      '2027-01-04T08:00:00',
      'open until 2027-01-04T09:00',
    ],
    [
      'only a deny window, inside',
      [deny('0 9 * * *', '8h')],
      '2027-01-04T10:00:00',
      'opens 2027-01-04T17:00',
    ],
    ['deny wins', [NIGHTS, deny('0 20 * * *', '2h')], '2027-01-04T21:30:00', 'opens 2027-01-04T22:00'],
    [
      'deny covers a whole night',
      [NIGHTS, deny('0 0 4 1 *', '30h')],
      '2027-01-04T12:00:00',
      'opens 2027-01-05T21:00',
    ],
    [
      'deny cuts one short',
      [NIGHTS, deny('0 23 * * *', '1h')],
      '2027-01-04T21:30:00',
      'open until 2027-01-04T23:00',
    ],
    [
      'the earlier of two',
      [NIGHTS, allow('0 13 * * *', '1h')],
      '2027-01-04T12:00:00',
      'opens 2027-01-04T13:00',
    ],
    ['windows that overlap', [deny('* * 20-31 12 *', '1h')], '2026-12-21T00:00:00', 'opens 2027-01-01T00:59'],
    [
      'day or weekday, as in cron',
      [allow('0 0 15 * WED', '1h')],
      '2027-01-04T12:00:00',
      'opens 2027-01-06T00:00',
    ],
    ['Sunday is 0', [allow('0 0 * * 0', '1h')], '2027-01-04T12:00:00', 'opens 2027-01-10T00:00'],
    [
      'no gap ever',
      [deny('0 0 * * *', '24h')],
      '2027-01-04T12:00:00',
      'closed at least until 2028-02-08T00:00',
    ],
    ['the night before summer time', [NIGHTS], '2027-03-26T12:00:00', 'opens 2027-03-26T21:00'],
    ['the night after it', [NIGHTS], '2027-03-27T12:00:00', 'opens 2027-03-29T20:00'],
    ['a start in the hour that is skipped', [HALF_PAST_TWO], '2027-03-28T00:00:00', 'opens 2027-03-28T01:00'],
    [
      'a length over the hour that is skipped',
      [allow('0 0 * * *', '4h', 'Europe/Berlin')],
      '2027-03-28T02:30:00',
      'open until 2027-03-28T03:00',
    ],
    [
      'a start in the hour that is repeated',
      [HALF_PAST_TWO],
      '2027-10-31T00:00:00',
      'opens 2027-10-31T00:30',
    ],
    ['the second pass of that hour', [HALF_PAST_TWO], '2027-10-31T01:10:00', 'opens 2027-11-01T01:30'],
    ['its second half past', [HALF_PAST_TWO], '2027-10-31T01:35:00', 'opens 2027-11-01T01:30'],
    [
      'a length over the hour that is repeated',
      [allow('0 0 * * *', '4h', 'Europe/Berlin')],
      '2027-10-31T01:30:00',
      'open until 2027-10-31T02:00',
    ],
  ])('%s', (_name, windows, now, expected) => {
    expect(told(new Windows(windows).at(Date.parse(`${now}Z`)))).toBe(expected);
  });

  it.each(['2027-03-27', '2027-10-30'])('opens when it said, and once a day, in the days from %s', (day) => {
    const windows = new Windows([HALF_PAST_TWO]);
    const from = Date.parse(`${day}T00:00:00Z`);
    let open = 0;
    for (let now = from; now < from + 3 * 86_400_000; now += 300_000) {
      const fresh = new Windows([HALF_PAST_TWO]).at(now);
      expect(windows.at(now)).toEqual(fresh);
      if (fresh.open) open++;
    }
    expect(open).toBe(3 * 4);
  });

  it('follows a clock that is set back', () => {
    const windows = new Windows([NIGHTS]);
    expect(windows.at(Date.parse('2027-01-04T22:00:00Z')).open).toBe(true);
    expect(windows.at(Date.parse('2027-01-04T20:00:00Z')).open).toBe(false);
  });
});
