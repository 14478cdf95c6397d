// The command line of the seeded scenarios. `--seed N` replays one, and prints its log and its writes.
import { parseArgs } from 'node:util';
import { playSeeds } from './play.ts';

const { values } = parseArgs({
  options: {
    seed: { type: 'string' },
    from: { type: 'string', default: '1' },
    count: { type: 'string', default: '2000' },
    /** Plays rollouts under policies instead. */
    rollouts: { type: 'boolean' },
    /** Plays rollouts in which sources, members and clocks are meddled with. */
    disturbed: { type: 'boolean' },
    /** Then plays this many rollouts of each of the two kinds too, while the code is warm. */
    'then-rollouts': { type: 'string', default: '0' },
    /** Stops at the first seed with a finding of this kind, such as `lost`. */
    until: { type: 'string' },
    /** Prints every write, to compare two versions of the program. */
    writes: { type: 'boolean' },
  },
});
const first = Number(values.seed ?? values.from);
const count = values.seed ? 1 : Number(values.count);
const rollouts = Number(values['then-rollouts']);
if (![first, count, rollouts].every(Number.isInteger) || count < 1) {
  throw new Error('--seed, --from, --count and --then-rollouts take whole numbers');
}

const options = { ...values, first, count, replay: Boolean(values.seed) };
const totals = [await playSeeds(options)];
for (const kind of rollouts > 0 ? ['rollouts', 'disturbed'] : [])
  totals.push(await playSeeds({ ...options, [kind]: true, count: rollouts }));
for (const each of totals) console.log(JSON.stringify(each));
process.exitCode = totals.some(({ failed }) => failed > 0) ? 1 : 0;
