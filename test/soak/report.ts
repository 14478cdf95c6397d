// A soak's result as text, and whether it passes.
import { MOST_GROWTH, trendOf } from './memory.ts';
import type { Result } from './soak.ts';
import { LONGEST_EPISODE } from './traffic.ts';

const SHOWN_FINDINGS = 10;
/** Milliseconds. */
const LONGEST_TIMES = {
  'stalled watch noticed': 90_000,
  'hand-over after SIGTERM': 3000,
  'take-over after SIGKILL': 20_000,
};
const ROLES = ['leader', 'standby'] as const;

const row = (label: string, value: unknown) => `  ${label.padEnd(44)} ${value}`;
const seconds = (milliseconds: number) => `${(milliseconds / 1000).toFixed(1)} s`;
const span = (bytes: number[]) => `${bytes.map((each) => (each / 1e6).toFixed(1)).join(' to ')} MB`;

function spread(times: number[]) {
  const sorted = times.toSorted((a, b) => a - b);
  return `median ${seconds(sorted[sorted.length >> 1])}, longest ${seconds(sorted.at(-1)!)} (of ${times.length})`;
}

/** Empty if it passes. */
export function failuresOf({ verdict, crashes, abandoned, memory, latencies, times }: Result) {
  const grown = ROLES.filter((role) => memory && trendOf(memory[role]).growth > MOST_GROWTH);
  const findings = {
    lost: verdict.lost,
    'without a change': verdict.needless,
    repeated: verdict.repeated,
    unsettled: verdict.unsettled,
    'a group was given up after': latencies.filter((time) => time >= LONGEST_EPISODE).map(seconds),
    'too slow': Object.entries(LONGEST_TIMES).flatMap(([what, longest]) =>
      (times[what] ?? []).filter((time) => time > longest).map((time) => `${what}, ${seconds(time)}`),
    ),
    crashed: crashes,
    'memory grew': grown,
    abandoned: abandoned ? [abandoned] : [],
  };
  return Object.entries(findings).flatMap(([what, lines]) =>
    lines.slice(0, SHOWN_FINDINGS).map((line) => `${what}: ${line}`),
  );
}

function memoryRows({ memory }: Result) {
  if (!memory) return [];
  const rows = ROLES.map((role) => {
    const { live, rss, growth } = trendOf(memory[role]);
    return row(role, `live ${span(live)} (${(growth * 100).toFixed(1)}%), resident ${span(rss)}`);
  });
  return [`Memory, second and last quarter of ${memory.changes} changes with no restart`, ...rows];
}

export function reportOf(result: Result) {
  const { verdict, faults, times } = result;
  const rows = (counts: object) => Object.entries(counts).map(([label, value]) => row(label, value));
  return [
    `${result.owners} owners, ${Math.round(result.seconds)} s`,
    ...rows({ changes: verdict.changes, 'writes that changed nothing consumed': verdict.otherWrites }),
    'Triggers',
    ...rows(verdict.triggers).sort(),
    'Faults',
    ...rows(faults).sort(),
    'Times',
    ...Object.entries({ 'last write to Current': result.latencies, ...times }).map(([label, each]) =>
      row(label, spread(each)),
    ),
    ...memoryRows(result),
    'Verdict',
    ...rows({
      'lost changes': verdict.lost.length,
      'triggers without a change': verdict.needless.length,
      'repeated triggers': verdict.repeated.length,
      'Argo CD refreshes repeated by a new leader': verdict.afterCrash.length,
      'Argo CD refreshes repeated after a relist': verdict.afterRelist.length,
      'records not Current at the end': verdict.unsettled.length,
      crashes: result.crashes.length,
    }),
  ].join('\n');
}
