// One seeded rollout: a policy, owners that share a source, and a controller whose every request may go wrong.
import { Random } from '../../support/checker/random.ts';
import { type Deploy, judgeRollout, type Rules, type Story } from '../../support/checker/rollout-rules.ts';
import { WRITES } from '../../support/cluster/audit.ts';
import { secret } from '../../support/cluster/objects.ts';
import { eventually } from '../../support/eventually.ts';
import { Controller } from '../../support/program/controller.ts';
import { recordOf } from '../../support/scenes/records.ts';
import { approve } from '../../support/scenes/rollout.ts';
import { Simulation } from '../../support/sim/simulation.ts';
import { now, sleep } from '../../support/time.ts';
import { SeededFaults } from './faults.ts';
import { ROLLOUT_SHAPES, type RolloutEstate } from './rollout-estates.ts';

const ROUNDS = 3;
const FIRST = 'a';
const LOOK_EVERY = 10_000;
const MOST_LOOKS = 1000;

export function runRollout(seed: number) {
  const simulation = new Simulation(seed);
  return simulation.time.run(() => play(simulation, seed));
}

function drawPolicy(random: Random, selectorKey: string) {
  const waveOf = Array.from({ length: 3 + random.below(3) }, (_, owner) =>
    owner < 2 ? owner : random.below(3),
  );
  const waves = [0, 1, 2].map((wave) => {
    const maxUpdate = random.pick([undefined, 1, 2, '50%']);
    const size = waveOf.filter((each) => each === wave).length;
    const slots = maxUpdate === '50%' ? Math.max(1, Math.floor(size / 2)) : (maxUpdate ?? Infinity);
    return { soak: random.pick([0, 0, 20_000]), slots: Number(slots), maxUpdate };
  });
  const window = random.chance(0.3) ? { period: 300_000, open: 60_000 } : undefined;
  const rules: Rules = { waveOf, waves, window, approval: random.chance(0.3) };
  const policy = {
    name: 'prod',
    approval: rules.approval,
    windows: window && [{ kind: 'allow', schedule: '*/5 * * * *', duration: '1m' }],
    waves: waves.map(({ soak, maxUpdate }, wave) => ({
      ...{ soak: `${soak}ms`, maxUpdate },
      [selectorKey]: { matchLabels: { wave: String(wave) } },
    })),
  };
  return { rules, policy };
}

/** Makes each deploy take a while, and notes it. A tool that tries the same values again does so by itself. */
function watchDeploys({ owners, tool }: RolloutEstate, random: Random) {
  const deploys: Deploy[] = [];
  const startedAt = new Map<number, number>();
  const indexOf = ({ metadata: { namespace, name } }) =>
    owners.findIndex(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
  tool.gates.pass = async (object, point) => {
    if (point !== 'install') return;
    startedAt.set(indexOf(object), now());
    await sleep(random.below(15_000));
  };
  const add = tool.releases.add.bind(tool.releases);
  tool.releases.add = (object, values) => {
    const owner = indexOf(object);
    if (!tool.releases.isLatest(object, values))
      deploys.push({
        owner,
        value: String(values.value),
        broken: 'broken' in values,
        startedAt: startedAt.get(owner)!,
        endedAt: now(),
      });
    return add(object, values);
  };
  return deploys;
}

async function play(simulation: Simulation, seed: number) {
  const { cluster } = simulation;
  const random = new Random(seed, 'rollout');
  const [shape, { selectorKey, build }] = Object.entries(ROLLOUT_SHAPES)[seed % 3];
  const { rules, policy } = drawPolicy(random, selectorKey);
  const estate = await build(cluster, rules.waveOf, random);
  const { owners } = estate;
  const story: Story = {
    deploys: watchDeploys(estate, new Random(seed, 'tool')),
    first: FIRST,
    changes: [],
    approvals: [],
  };
  const [user, namespace] = await Promise.all([cluster.createUser(), cluster.namespace('controller')]);
  await cluster.api.create(secret(namespace, 'gitops-resync-key', { key: String(seed).padStart(32, '0') }));
  simulation.longestLatency = random.pick([2, 20, 200]);
  const flags = [
    ...estate.flags,
    '--no-argocd',
    '--policies',
    JSON.stringify([policy]),
    '--debounce',
    random.pick(['0', '2s']),
  ];
  const controller = new Controller(cluster, user, namespace, { flags, quick: false, waitFor: false });
  const faults = new SeededFaults(cluster, controller, new Random(seed, 'faults'), () => {});

  /** Approves whatever asks for it, until the change has gone as far as it can. */
  async function settle(versions: string[], broken: boolean) {
    for (let look = 0; look < MOST_LOOKS; look++) {
      await sleep(LOOK_EVERY);
      const statuses = await Promise.all(
        owners.map(async (owner) => (await recordOf(cluster.api, owner))!.status),
      );
      const hasSeen = (owner: number) => statuses[owner].references[0].resourceVersion === versions[owner];
      for (const [owner, { reason }] of statuses.entries()) {
        if (reason !== 'AwaitingApproval' || !hasSeen(owner) || !rules.approval || random.chance(0.5))
          continue;
        story.approvals.push({ owner, at: now() });
        await approve(cluster.api, owners[owner]);
      }
      const isOver = ({ phase, reason }) =>
        broken ? phase === 'Failed' || reason === 'RolloutHalted' : phase === 'Current';
      if (statuses.every((status, owner) => hasSeen(owner) && isOver(status))) return;
    }
    throw new Error('the rollout did not come to an end');
  }

  async function change(value: string, broken = false) {
    story.changes.push({ value, at: now() });
    await settle(
      await estate.write({ 'values.yaml': `value: ${value}${broken ? '\nbroken: true' : ''}` }),
      broken,
    );
  }

  const errors: string[] = [];
  try {
    await controller.start();
    for (const owner of owners) await eventually(async () => Boolean(await recordOf(cluster.api, owner)));
    faults.start(cluster.direct);
    let good = FIRST;
    for (let round = 0; round < ROUNDS; round++) {
      const broken = random.chance(0.5);
      if (broken) await change(`bad${round}`, true);
      if (!broken || random.chance(0.5)) good = `good${round}`;
      await change(good);
    }
  } catch (error) {
    errors.push(`abandoned: ${(error as Error).message.split('\n')[0]}`);
  }
  await faults.stop();
  story.deploys.sort((a, b) => a.startedAt - b.startedAt);
  const bugs = controller.logs.filter(({ stack }) => stack).map((line) => JSON.stringify(line));
  return {
    shapes: [shape],
    findings: [...judgeRollout(rules, story), ...errors, ...controller.process.stderr, ...bugs],
    changes: story.changes.length,
    triggers: { [shape]: story.deploys.length },
    writes: cluster.server.audit.filter(({ verb }) => WRITES.includes(verb)),
    faults: faults.counts,
    logs: controller.logs,
  };
}
