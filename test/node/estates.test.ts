// A sample of the generated estates, played step by step in the model and on a real node at once. After each step, the
// two must agree on what holds the old value. The built program is then held to the rules of the simulation.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import type { Manifest } from '../support/cluster/api.ts';
import { describe, type Estate, linksOf } from '../support/estates/estate.ts';
import { generate } from '../support/estates/generate.ts';
import { refTo } from '../support/estates/manifests.ts';
import { EstateOnNode } from '../support/estates/on-node.ts';
import { Operator } from '../support/estates/operator.ts';
import { describeStep, pastOf, scriptOf } from '../support/estates/script.ts';
import { holdersAmong, storedTexts } from '../support/estates/truth.ts';
import { holds } from '../support/estates/values.ts';
import { World } from '../support/estates/world.ts';
import { type RealNode, startNode } from '../support/node/node.ts';
import { commandsOf } from '../support/program/commands.ts';
import { temporaryFolder } from '../support/program/processes.ts';

/** The most that are needed to meet every link. */
const CANDIDATES = 400;

const stepsOf = (estate: Estate) => [...pastOf(estate, 'node'), ...scriptOf(estate, 'node')];

/** Pairs, because the model can be right about a use and wrong about it after a crash, or on an immutable Secret. */
function traitsOf(estate: Estate) {
  const habit = linksOf(estate.root).find((link) => /recreate|previous/.test(link));
  const workloads = estate.parts.filter((part) => part.type === 'workload');
  return [
    ...estate.parts.flatMap(linksOf).filter((link) => !link.startsWith('form:')),
    ...stepsOf(estate).map(({ action, part }) =>
      action === 'crash' ? `crash ${part.type === 'workload' && part.use}` : action,
    ),
    ...workloads.flatMap(({ kind, drains }) => [`${kind} ${drains}`, `${kind} ${habit}`]),
  ];
}

/** Few estates that together have every trait. `ESTATE_SEEDS=1,2` plays others. */
function sample() {
  if (process.env.ESTATE_SEEDS) return process.env.ESTATE_SEEDS.split(',').map(Number);
  const candidates = Array.from({ length: CANDIDATES }, (_, index) => traitsOf(generate(index + 1, 'node')));
  const missing = new Set(candidates.flat());
  const seeds: number[] = [];
  while (missing.size > 0) {
    const gains = candidates.map((traits) => new Set(traits.filter((trait) => missing.has(trait))).size);
    const best = gains.indexOf(Math.max(...gains));
    for (const trait of candidates[best]) missing.delete(trait);
    seeds.push(best + 1);
  }
  return seeds;
}

/** The estates share one cluster. */
function withOwnNames(estate: Estate) {
  for (const part of estate.parts) {
    part.name += `-of-${estate.seed}`;
    part.namespace += `-of-${estate.seed}`;
  }
  return estate;
}

/** The names of pods, ReplicaSets and Jobs differ between the two, so those go by their workload's. */
function textsOf(stored: [Manifest, string][], containers: [workload: string, text: string][]) {
  const nameOf = ({ kind, metadata }: Manifest) =>
    `${kind} ${metadata.namespace}/${metadata.labels?.app ?? metadata.name}`;
  return [
    ...stored.map(([object, text]): [string, string] => [nameOf(object), text]),
    ...containers.map(([workload, text]): [string, string] => [`container of ${workload}`, text]),
  ];
}

/** Who is recorded, and for which of its keys. */
function managersOf({ metadata }: Manifest) {
  const entries = JSON.parse(JSON.stringify(metadata.managedFields ?? []));
  const keysOf = (fields: object = {}) =>
    Object.keys(fields)
      .filter((key) => key !== '.')
      .sort();
  return entries
    .map(({ manager, operation, fieldsV1 }) => `${manager} ${operation} ${keysOf(fieldsV1['f:data'])}`)
    .sort();
}

let node: RealNode;

beforeAll(async () => {
  node = await startNode();
});

it.concurrent.each(sample())('estate %i holds what the model says, and is audited rightly', async (seed) => {
  const estate = withOwnNames(generate(seed, 'node'));
  const world = new World(estate);
  const model = new Operator(world);
  const real = new EstateOnNode(node, estate);
  const story = estate.parts.map(describe);
  const textsOnNode = async (field: 'memory' | 'text') => {
    const [stored, containers] = await Promise.all([real.stored(), real.containers()]);
    return textsOf(
      stored,
      containers.map((container) => [container.workload, container[field]]),
    );
  };
  await world.time.run(() => model.install());
  await real.install(world.value);

  for (const step of stepsOf(estate)) {
    story.push(describeStep(step));
    await world.time.run(() => model.play([step]));
    await real.play(step, world.value);
    if (step.part.type === 'source') {
      const live = await node.api.get(refTo(step.part));
      expect(managersOf(world.live(step.part)!), story.join('\n')).toEqual(managersOf(live));
    }
    // When a volume is refreshed is left to chance in both, so only what the programs have read is compared.
    const programs = model.clusters.get('home')!.kubelets.contents();
    const modelled = textsOf(
      storedTexts(world.home),
      programs.map(({ pod, memory }) => [pod.metadata.labels.app, memory]),
    );
    const found = await textsOnNode('memory');
    for (const value of world.values)
      expect(holdersAmong(modelled, value), story.join('\n')).toEqual(holdersAmong(found, value));
  }

  const file = join(temporaryFolder('estate'), 'old-value');
  writeFileSync(file, `${world.oldValue}\n`);
  const command = commandsOf({ cluster: node.cluster, namespace: estate.root.namespace });
  const audit = async (...flags: string[]) => {
    const { code, stdout, stderr } = await command('audit', `secret/${estate.root.name}`, ...flags);
    expect(world.values.filter((value) => holds(stdout + stderr, value))).toEqual([]);
    return { code, told: [...story, stdout, stderr].join('\n') };
  };

  const [texts, root] = [await textsOnNode('text'), await node.api.get(refTo(estate.root))];
  for (const searches of [false, true]) {
    const holders = holdersAmong(texts, world.oldValue, searches ? undefined : root);
    const { code, told } = await audit(...(searches ? ['--old-value', file] : []));
    expect(holders.length > 0 ? [2, 4] : [0, 2, 4], `${holders}\n${told}`).toContain(code);
  }

  await real.finish(world.value);
  expect(holdersAmong(await textsOnNode('text'), world.oldValue), story.join('\n')).toEqual([]);
  const { code, told } = await audit('--old-value', file);
  expect(code, told).toBe(0);
});
