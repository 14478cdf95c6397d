// Plays seeded scenarios. `--seed N` replays one, and prints its log and its writes.
import { parseArgs } from 'node:util';
import { runRollout } from './rollout-scenario.ts';
import { runScenario } from './scenario.ts';

const { values } = parseArgs({
  options: {
    seed: { type: 'string' },
    from: { type: 'string', default: '1' },
    count: { type: 'string', default: '2000' },
    /** Plays rollouts under policies instead. */
    rollouts: { type: 'boolean' },
    /** Stops at the first seed with a finding of this kind, such as `lost`. */
    until: { type: 'string' },
    /** Prints every write, to compare two versions of the program. */
    writes: { type: 'boolean' },
  },
});
const first = Number(values.seed ?? values.from);
const count = values.seed ? 1 : Number(values.count);
if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1) {
  throw new Error('--seed, --from and --count take whole numbers');
}

const totals = { scenarios: 0, failed: 0, changes: 0, triggers: {}, faults: {} };
const add = (sums: Record<string, number>, counts: Record<string, number>) => {
  for (const [name, number] of Object.entries(counts)) sums[name] = (sums[name] ?? 0) + number;
};

for (let seed = first; seed < first + count; seed++) {
  const result = await (values.rollouts ? runRollout : runScenario)(seed);
  const lines = [
    ...(values.seed ? result.logs.map(({ time, ...line }) => `${time} ${JSON.stringify(line)}`) : []),
    ...(values.seed || values.writes ? result.writes : []).map(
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
      `Seed ${seed} (${result.shapes}) failed. Replay it with: npm run sim -- --seed ${seed}${values.rollouts ? ' --rollouts' : ''}`,
    );
    for (const finding of findings) console.error(`  ${finding}`);
  }
  totals.scenarios++;
  totals.changes += result.changes;
  add(totals.triggers, result.triggers);
  add(totals.faults, result.faults);
  if (findings.some((finding) => finding.split(':')[0] === values.until)) break;
}
console.log(JSON.stringify(totals));
process.exitCode = totals.failed > 0 ? 1 : 0;
