import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { systemClock } from '../../../src/runtime/clock.ts';
import { FairTokenBucket } from '../../../src/runtime/token-bucket.ts';
import { TriggerInterval } from '../../../src/scheduler/interval.ts';

describe('the interval', () => {
  /** Asks again right after each trigger, and gives the gaps between triggers in seconds. */
  function gaps(pace, count, retry = false) {
    const seen = { gaps: [], flappingAt: [], now: 0 };
    for (let i = 0; i < count; i++) {
      const opensAt = pace.ask('repo', { interval: 10_000, retry, changedAt: seen.now }, seen.now);
      seen.gaps.push((opensAt - seen.now) / 1000);
      seen.now = opensAt;
      if (pace.triggered('repo', retry, seen.now)) seen.flappingAt.push(i);
    }
    return seen;
  }

  it('doubles up to five minutes while a source flaps, and says so once', () => {
    expect(gaps(new TriggerInterval(), 10)).toMatchObject({
      gaps: [0, 10, 10, 10, 20, 40, 80, 160, 300, 300],
      flappingAt: [3],
    });
  });

  it('is back to normal after a quiet spell', () => {
    const pace = new TriggerInterval();
    const later = gaps(pace, 10).now + 400_000;
    expect(pace.ask('repo', { interval: 10_000, retry: false, changedAt: later }, later)).toBeLessThan(later);
    pace.triggered('repo', false, later);
    expect(pace.ask('repo', { interval: 10_000, retry: false, changedAt: later }, later)).toBe(
      later + 10_000,
    );
  });

  it('backs retries off without calling them flapping', () => {
    expect(gaps(new TriggerInterval(), 5, true)).toMatchObject({
      gaps: [0, 20, 40, 80, 160],
      flappingAt: [],
    });
  });

  it('does not count from a recorded time that lies in the future', () => {
    const pace = new TriggerInterval();
    pace.remember('repo', 86_400_000, 2000);
    expect(pace.ask('repo', { interval: 10_000, retry: false, changedAt: 2000 }, 2000)).toBe(2000);
  });

  it('outlasts a restart, and belongs to one target', () => {
    const pace = new TriggerInterval();
    pace.remember('repo', 1000, 2000);
    expect([
      pace.ask('repo', { interval: 10_000, retry: false, changedAt: 2000 }, 2000),
      pace.ask('other', { interval: 10_000, retry: false, changedAt: 2000 }, 2000),
    ]).toEqual([11_000, 2000]);
  });
});

describe('the rate', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  it('lets a burst through, then serves lanes in turn', () => {
    const rate = new FairTokenBucket(systemClock, 10, 2);
    const woken = [];
    const take = (key) => rate.take(key, key[0], () => woken.push(key));
    expect(['a1', 'a2', 'a3', 'a4', 'a5', 'b1', 'b2'].filter(take)).toEqual(['a1', 'a2']);
    vi.advanceTimersByTime(410);
    expect(woken).toEqual(['a3', 'b1', 'a4', 'b2']);
    expect(take('b1')).toBe(true);
  });

  it('passes on a token that was not used', () => {
    const rate = new FairTokenBucket(systemClock, 0.001, 1);
    const wake = vi.fn();
    rate.take('first', 'a', vi.fn());
    expect(rate.take('second', 'a', wake)).toBe(false);
    rate.giveBack('first');
    expect(wake).toHaveBeenCalledOnce();
  });
});
