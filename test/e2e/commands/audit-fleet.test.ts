// `audit` on Fleet's releases, in the local cluster and in a second server.
import { createHash } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { kubeconfigOf } from '../../support/cluster/cluster.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster, secondCluster as downstream } from '../../support/cluster/shared-cluster.ts';
import { commandsOf, verdictsOf } from '../../support/program/commands.ts';
import { runProgram } from '../../support/program/program.ts';
import { valuesOf } from '../../support/scenes/app.ts';
import { type Fleet, startFleet } from '../../support/stand-ins/fleet/fleet.ts';
import { bundleReading } from '../../support/stand-ins/fleet/objects.ts';

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet(cluster);
});
afterAll(() => fleet.stop());

/** A Bundle on the Cluster of the same name, or on `local`. */
async function deploy(name: string, place = name) {
  const server = place === 'local' ? cluster : downstream;
  const namespace = await server.namespace();
  const set = (value: string) => server.api.apply(secret(namespace, 'db', valuesOf(value)));
  await fleet.bundle(name, { ...bundleReading([await set('a')], [place]), defaultNamespace: namespace });
  const owner = fleet.deployment(name, place);
  await fleet.releases.deployed(owner);
  const args = [`bundledeployment/${owner.metadata.namespace}/${name}`, ...fleet.flags, '-o', 'json'];
  const audit = async () => Object.values(verdictsOf(await commandsOf({ namespace })('audit', ...args)));
  return { owner, set, args, audit };
}

describe.concurrent('audit', () => {
  test("compares a downstream release with that cluster's Secret, through the kubeconfig that Fleet has", async () => {
    await api.create(
      secret(fleet.workspace, 'east', { value: JSON.stringify(kubeconfigOf(downstream.info)) }),
    );
    await fleet.addCluster('east', { target: downstream, spec: { kubeConfigSecret: 'east' } });
    const { set, audit } = await deploy('east');
    await expect.poll(audit, { timeout: 60_000 }).toEqual(['Current/ValuesMatch']);
    await set('b');
    expect(await audit()).toEqual(['Stale/ValuesDiffer']);
  });

  test('reaches a cluster without a kubeconfig only through a context that is named', async () => {
    await fleet.addCluster('west', { target: downstream });
    const { args, audit } = await deploy('west');
    await expect.poll(audit, { timeout: 60_000 }).toEqual(['Unknown/ClusterUnreachable']);
    const other = JSON.stringify(kubeconfigOf(downstream.info)).replaceAll('"test"', '"far"');
    const KUBECONFIG = [cluster.kubeconfig(), cluster.writeFile('far', other)].join(':');
    const result = await runProgram(['audit', ...args, '--cluster-context', `${fleet.workspace}/west=far`], {
      KUBECONFIG,
    });
    expect(JSON.parse(result.stdout).owners).toMatchObject([{ verdict: 'Current' }]);
  });

  test("takes a Bundle's own values from its options Secret, if that has the right hash", async () => {
    const { owner, audit } = await deploy('options', 'local');
    await expect.poll(audit, { timeout: 60_000 }).toEqual(['Current/ValuesMatch']);
    const values = '{"replicas":2}';
    const store = (text: string) => api.apply(secret(owner.metadata.namespace!, 'options', { values: text }));
    await store('{}');
    await api.patch(owner, { spec: { valuesHash: createHash('sha256').update(values).digest('hex') } });
    expect(await audit()).toEqual(['Unknown/InlineValuesUnreadable']);
    await store(values);
    expect(await audit()).toEqual(['Stale/ValuesDiffer']);
  });
});
