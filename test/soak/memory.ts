// Whether a replica's memory stays flat while changes and faults go on.
import type { Controller } from '../support/program/controller.ts';

export const MEMORY_PROBE = ['--expose-gc', '--import', new URL('memory-probe.js', import.meta.url).href];
export const MOST_GROWTH = 0.05;

export interface Sample {
  /** Bytes of heap and buffers that survive a full collection. */
  live: number;
  /** Resident bytes now, and at their highest. */
  rss: number;
  peak: number;
}

export async function sampleMemory(controller: Controller): Promise<Sample> {
  const earlier = new Set(controller.logs.filter(({ msg }) => msg === 'memory'));
  controller.process.signal('SIGUSR2');
  const { live, rss, peak } = await controller.logged((line) => line.msg === 'memory' && !earlier.has(line));
  return { live, rss, peak };
}

/**
 * Compares the last quarter of the samples with the second; the first is warm-up. Of each it takes the
 * lowest, as work in flight only ever adds.
 */
export function trendOf(samples: Sample[]) {
  const quarter = (index: number, field: keyof Sample) => {
    const part = samples.slice((samples.length * index) / 4, (samples.length * (index + 1)) / 4);
    return Math.min(...part.map((sample) => sample[field]));
  };
  const [live, rss] = (['live', 'rss'] as const).map((field) => [quarter(1, field), quarter(3, field)]);
  return { live, rss, growth: live[1] / live[0] - 1 };
}
