// `npm run soak`: see docs/development/soak.md.
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { buildPlanted, PLANTS } from '../support/checker/planted.ts';
import { installBinaries, ROOT } from '../support/cluster/binaries.ts';
import { startCluster } from '../support/cluster/control-plane.ts';
import { installCrds, toolCrds } from '../support/cluster/crds.ts';
import { cleanUp } from '../support/program/processes.ts';
import { buildProgram, resyncCrd } from '../support/program/program.ts';
import { FULL, SHORT } from './plans.ts';
import { failuresOf, reportOf } from './report.ts';
import { type Plan, type Result, soak } from './soak.ts';

const LONGEST_RUN = 45 * 60_000;

function wholeNumber(text: string) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

const options = new Command('npm run soak --')
  .option('--seed <number>', 'chooses the changes, the faults and their order', wholeNumber, 1)
  .option('--short', 'fewer owners, changes and incidents')
  .addOption(
    new Option('--only <incident...>', 'leave out the other incidents, and the memory samples').choices([
      ...Object.keys(FULL.incidents),
      'memory',
    ]),
  )
  .addOption(new Option('--plant <fault>', 'run a build with this fault').choices(Object.keys(PLANTS)))
  .parse()
  .opts();

function chosenPlan(): Plan {
  const { only, short } = options;
  const plan = short ? SHORT : FULL;
  if (!only) return plan;
  const incidents = Object.fromEntries(
    Object.entries(FULL.incidents).filter(([name]) => only.includes(name)),
  );
  return {
    ...plan,
    incidents,
    changes: 0,
    calmChanges: only.includes('memory') ? FULL.calmChanges : undefined,
  };
}

function keepEvidence({ facts, logs }: Result, auditLog: string) {
  const folder = join(ROOT, '.cache/soak', `seed-${options.seed}`);
  mkdirSync(folder, { recursive: true });
  const files = { facts, 'replica-0': logs[0], 'replica-1': logs[1] };
  for (const [name, lines] of Object.entries(files)) {
    writeFileSync(join(folder, `${name}.jsonl`), lines.map((line) => JSON.stringify(line)).join('\n'));
  }
  copyFileSync(auditLog, join(folder, 'audit.jsonl'));
  return folder;
}

async function end(code: number, message: string) {
  console.log(`\n${message}`);
  await cleanUp();
  process.exit(code);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => void end(128 + constants.signals[signal], 'Interrupted.'));
}
setTimeout(() => void end(1, 'FAILED: the run did not end in 45 minutes.'), LONGEST_RUN);

await installBinaries();
const [cluster] = await Promise.all([startCluster({ crds: toolCrds() }), buildProgram()]);
await installCrds(cluster.api, [await resyncCrd()]);
const result = await soak(cluster, {
  ...chosenPlan(),
  seed: options.seed,
  program: options.plant && (await buildPlanted(options.plant)),
  onProgress: (step, changes) =>
    console.log(`${Math.round(process.uptime())} s, ${changes} changes: ${step}`),
});
console.log(`\nSeed ${options.seed}, ${reportOf(result)}`);
const failures = failuresOf(result);
if (failures.length === 0) await end(0, 'PASSED');
const evidence = keepEvidence(result, join(cluster.info.folder, 'audit.log'));
await end(1, `${failures.join('\n')}\nFAILED. What the checker saw, and the logs, are in ${evidence}`);
