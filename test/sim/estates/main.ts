// Plays generated estates. `--seed N` replays one, and prints its story and every answer of the program.
import { parseArgs } from 'node:util';
import { playAudit } from './audit-play.ts';
import { PLANTS, SWITCH } from './planted.ts';
import { textOf } from './play.ts';
import { playRotation } from './rotate-play.ts';

const { values } = parseArgs({
  options: {
    seed: { type: 'string' },
    from: { type: 'string', default: '1' },
    count: { type: 'string', default: '2000' },
    /** Has `rotate` rotate them instead. */
    rotate: { type: 'boolean' },
    /** Then does so with this many, while the code is warm. */
    'then-rotate': { type: 'string', default: '0' },
    /** Last, in a bundle that has them, looks for the first seed that finds each planted fault. */
    plants: { type: 'boolean' },
  },
});
const first = Number(values.seed ?? values.from);
const [count, rotations] = [values.seed ? 1 : Number(values.count), Number(values['then-rotate'])];
if (![first, count, rotations].every(Number.isInteger))
  throw new Error('--seed, --from, --count and --then-rotate take whole numbers');

/** If one of these fails with a fault planted, that is the fault's doing. */
const passed: { seed: number; play: typeof playAudit; covered: Set<string> }[] = [];

async function playSeeds(rotates: boolean, count: number) {
  const play = rotates ? playRotation : playAudit;
  const totals = { estates: 0, failed: 0, covered: {} as Record<string, number> };
  for (let seed = first; seed < first + count; seed++) {
    const { findings, story, covered, answers, program } = await play(seed);
    totals.estates++;
    for (const word of covered) totals.covered[word] = (totals.covered[word] ?? 0) + 1;
    if (values.seed) console.log([...story, ...program.log, ...answers.map(textOf)].join('\n'));
    if (findings.length === 0 && values.plants) passed.push({ seed, play, covered });
    if (findings.length === 0) continue;
    totals.failed++;
    process.exitCode = 1;
    const replay = `npx tsx test/sim/estates/main.ts --seed ${seed}${rotates ? ' --rotate' : ''}`;
    console.error(
      [
        `Seed ${seed} failed. Replay it with: ${replay}`,
        ...findings,
        ...story.map((line) => `  ${line}`),
      ].join('\n  '),
    );
  }
  return totals;
}

async function findPlants() {
  const found: Record<string, number> = {};
  for (const [name, { breaks = 'all-clear', needs }] of Object.entries(PLANTS)) {
    globalThis[SWITCH] = name;
    for (const { seed, play } of passed.filter(({ covered }) => needs.every((word) => covered.has(word)))) {
      if (!(await play(seed)).findings.some((finding) => finding.startsWith(`${breaks}:`))) continue;
      found[name] = seed;
      break;
    }
  }
  return found;
}

console.log(JSON.stringify(await playSeeds(Boolean(values.rotate), count)));
if (rotations > 0) console.log(JSON.stringify(await playSeeds(true, rotations)));
if (values.plants) console.log(JSON.stringify(await findPlants()));
