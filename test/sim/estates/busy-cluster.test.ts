// A real cluster never stands still while a command reads it. What has nothing to do with the question must not change the answer.
import { expect, test } from 'vitest';
import { Auditor } from '../../../src/audit/audit.ts';
import { resolveTargets } from '../../../src/collect/targets.ts';
import { resolveAll, select } from '../../../src/inspect/selection.ts';
import { parseNames } from '../../../src/inspect/target.ts';
import { staleOwners } from '../../../src/ops/stale-owners.ts';
import { graph } from '../../../src/query/graph.ts';
import { status } from '../../../src/query/status.ts';
import { why } from '../../../src/query/why.ts';
import { manifest } from '../../support/estates/api/kinds.ts';
import { scriptOf } from '../../support/estates/script.ts';
import { LONG_AGO, Play } from './play.ts';

const SEEDS = Array.from({ length: 12 }, (_, index) => index + 1);
const selected = async (inspector, names) => select(inspector, await resolveAll(inspector, names));

const COMMANDS = {
  async audit(inspector, names, access) {
    const auditor = new Auditor(inspector, { access });
    const { targets } = await resolveTargets(inspector, auditor.connections, names);
    const { owners, conclusion } = (await auditor.round(targets)).report;
    return [conclusion.exitCode, ...owners.map(({ kind, name, verdict }) => `${kind}/${name} ${verdict}`)];
  },
  async 'trigger --stale'(inspector, names, access) {
    const { owners, notes } = await staleOwners(inspector, await resolveAll(inspector, names), { access });
    return [...owners.map(({ id }) => id.name), ...notes];
  },
  async graph(inspector, names, access) {
    return (await graph(inspector, names, { access })).report.nodes.map(({ label }) => label);
  },
  async status(inspector, names) {
    const { owners, gaps } = (await status(inspector, await selected(inspector, names), {})).report;
    return [...owners.map(({ name, phase }) => `${name} ${phase}`), ...gaps.flatMap(({ owners }) => owners)];
  },
  async why(inspector, names) {
    const { items } = await why(inspector, await selected(inspector, names));
    return items.map((item) => JSON.stringify(item));
  },
};

/** Everything, the source, an owner and a workload. */
function questionsOn({ root, parts }: Play['estate']) {
  const first = (type: string) =>
    parts.find((part) => part.type === type && part.cluster === 'home' && !/Pod|CronJob/.test(part['kind']));
  const named = [root, first('owner'), first('workload')].flatMap((part) => part ?? []);
  return [[], ...named.map((part) => [`${part['kind']}/${part.name}`])];
}

test.each(SEEDS)('each command answers on a busy cluster as on a quiet one: estate %i', async (seed) => {
  const play = new Play(seed, 'audit');
  const { world, program, estate } = play;
  const answers = { quiet: {}, busy: {} };
  const template = { spec: { containers: [{ name: 'app', image: 'app' }] } };
  const bystander = manifest('Deployment', 'elsewhere', 'bystander', { spec: { replicas: 0, template } });
  let writes = 0;
  const write = () =>
    world.home.patch('kubectl', bystander, { spec: { progressDeadlineSeconds: 600 + ++writes } });

  await play.run(async () => {
    await play.perform(scriptOf(estate, 'audit'));
    await world.clock.sleep(LONG_AGO);
    world.clock.freeze();
    world.home.put({ manager: 'kubectl' }, bystander);
    for (const args of questionsOn(estate)) {
      for (const [command, run] of Object.entries(COMMANDS)) {
        const names = parseNames(args);
        const purpose = command === 'audit' ? command : undefined;
        for (const mode of ['quiet', 'busy']) {
          program.network.onCommandRequest = mode === 'busy' ? write : undefined;
          const answer = program.command(
            { flags: { allNamespaces: true }, names, purpose },
            (inspector, access) => run(inspector, names, access),
          );
          answers[mode][`${command} ${args}`] = (await answer).toSorted();
        }
      }
    }
  });
  expect(play.findings).toEqual([]);
  expect(answers.quiet[`audit Secret/${estate.root.name}`].length).toBeGreaterThan(1);
  expect(answers.busy).toEqual(answers.quiet);
});
