// The estates run as a bundle in a process of their own, which is faster, and lets faults be planted.
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { bundle } from '../../support/bundle.ts';
import { COPIERS } from '../../support/estates/estate.ts';
import { FORMS } from '../../support/estates/values.ts';
import { run } from '../../support/program/processes.ts';
import { PLANTS, withPlants } from './planted.ts';

const AUDITED = 2000;
const ROTATED = 100;
const LONG = 1_200_000;

const each = (prefix: string, words: string | readonly string[]) =>
  (typeof words === 'string' ? words.split(' ') : words).map((word) => prefix + word);

/** A change to the generator must not lose one of these in silence. */
const LINKS = [
  ...each(
    '',
    'Deployment StatefulSet DaemonSet CronJob Rollout Pod hasWorkloadRef hasChecksum drains isSlow isTracked',
  ),
  ...each('use:', 'env envFrom volume subPath projected init literal argument'),
  ...each('', 'HelmRelease BundleDeployment Kustomization Application isOdd isServerSide controller'),
  ...each(
    '',
    'Kustomization>HelmRelease Kustomization>Kustomization HelmRelease>HelmRelease Application>HelmRelease',
  ),
  ...each('reads:', 'source lookup inline git'),
  ...each('to:', 'home edge far'),
  ...each('as:', 'resource kept install-hook upgrade-hook random-hook'),
  ...each(
    '',
    'Owner Orphan Merge CreateOrMerge SecretStore parent templateFrom templateOf renderedProducer PushSecret',
  ),
  ...each('asks:', 'data extract find'),
  ...each('refresh:', '1h 1m OnChange CreatedOnce'),
  ...each('by:', [...COPIERS, 'fleet', 'git']),
  ...each('habit:', 'replace patch string-data recreate keep-previous'),
  ...each('form:', Object.keys(FORMS)),
  ...each(
    '',
    'unlinked undo crash abort touch clear-fields fail-sync fail-hook fail-wait roll-back sync-from-cache',
  ),
];

let outcome: { stderr: string; audited: any; rotated: any; plants: object };

beforeAll(async () => {
  const filter = new RegExp(
    `(${Object.values(PLANTS)
      .map(({ file }) => file)
      .join('|')})$`,
  );
  const outfile = await bundle(join(import.meta.dirname, 'main.ts'), filter, withPlants);
  const flags = ['--max-semi-space-size=64', '--single-threaded-gc', '--no-deprecation'];
  const args = [`--count=${AUDITED}`, `--then-rotate=${ROTATED}`, '--plants'];
  const { stdout, stderr } = await run(process.execPath, [...flags, outfile, ...args], { timeout: LONG });
  const lines = stdout.trim().split('\n');
  expect(lines, stderr).toHaveLength(3);
  const [audited, rotated, plants] = lines.map((line) => JSON.parse(line));
  outcome = { stderr, audited, rotated, plants };
}, LONG);

const rarerThan = (least: number, covered: object, words: string[]) =>
  words.filter((word) => !(covered[word] >= least));

test(`${AUDITED} estates get no wrong all-clear from an audit, and a right one once they are rotated`, () => {
  const { estates, failed, covered } = outcome.audited;
  expect({ estates, failed }, outcome.stderr).toEqual({ estates: AUDITED, failed: 0 });
  expect(rarerThan(2, covered, LINKS)).toEqual([]);
  // With etcd's history and without, both answers must be common.
  expect(rarerThan(AUDITED / 20, covered, ['early:held', 'early:clear', 'late:held', 'late:clear'])).toEqual(
    [],
  );
  expect(covered['dated again'] ?? 0).toBeLessThan(AUDITED / 20);
});

test(`${ROTATED} estates are rotated by the command, which repeats nothing after an interruption or an outage`, () => {
  const { estates, failed, covered } = outcome.rotated;
  expect({ estates, failed }, outcome.stderr).toEqual({ estates: ROTATED, failed: 0 });
  expect(covered.revocable).toBeGreaterThan(ROTATED / 3);
  const met = ['interrupted', 'outage', 'failed', 'generates', 'restart by rotate', 'restart by controller'];
  expect(rarerThan(3, covered, met)).toEqual([]);
});

test.each(Object.keys(PLANTS))('a planted fault is found: %s', (name) => {
  expect(outcome.plants).toHaveProperty([name]);
});
