// Plays a range of seeds, and prints each failure with the command that replays it.
import { runDisturbedRollout } from './disturbed-scenario.ts';
import { runRollout } from './rollout-scenario.ts';
import { runScenario } from './scenario.ts';

interface Options {
  first: number;
  count: number;
  rollouts?: boolean;
  disturbed?: boolean;
  until?: string;
  writes?: boolean;
  /** Prints the log and the writes. */
  replay: boolean;
}

function add(sums: Record<string, number>, counts: Record<string, number>) {
  for (const [name, number] of Object.entries(counts)) sums[name] = (sums[name] ?? 0) + number;
}

export async function playSeeds({ first, count, rollouts, disturbed, until, writes, replay }: Options) {
  const [run, flag] = disturbed
    ? [runDisturbedRollout, ' --disturbed']
    : rollouts
      ? [runRollout, ' --rollouts']
      : [runScenario, ''];
  const totals = { scenarios: 0, failed: 0, changes: 0, triggers: {}, faults: {} };
  for (let seed = first; seed < first + count; seed++) {
    const result = await run(seed);
    const lines = [
      ...(replay ? result.logs.map(({ time, ...line }) => `${time} ${JSON.stringify(line)}`) : []),
      ...(replay || writes ? result.writes : []).map(
        ({ at, verb, uri, code, body }) =>
          `${new Date(at).toISOString()} seed ${seed} ${verb} ${uri} ${code} ${body}`,
      ),
    ];
    if (lines.length > 0)
      console.log(lines.sort((a, b) => a.slice(0, 24).localeCompare(b.slice(0, 24))).join('\n'));
    const { findings } = result;
    if (findings.length > 0) {
      totals.failed++;
      console.error(
        `Seed ${seed} (${result.shapes}) failed. Replay it with: npm run sim -- --seed ${seed}${flag}`,
      );
      for (const finding of findings) console.error(`  ${finding}`);
    }
    totals.scenarios++;
    totals.changes += result.changes;
    add(totals.triggers, result.triggers);
    add(totals.faults, result.faults);
    if (findings.some((finding) => finding.split(':')[0] === until)) break;
  }
  return totals;
}
