// What is deployed, on the real Fleet and Flux, with real pods.
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { targetPathCase, valuesText } from '../support/checker/values.ts';
import { ref } from '../support/cluster/api.ts';
import { secret } from '../support/cluster/objects.ts';
import { DEPLOYMENT } from '../support/cluster/workloads.ts';
import { eventually } from '../support/eventually.ts';
import type { RealNode } from '../support/node/node.ts';
import { commandsOf, verdictsOf } from '../support/program/commands.ts';
import { startController } from '../support/program/controller.ts';
import { recordIn } from '../support/scenes/records.ts';
import { nextSecond } from '../support/time.ts';
import { App } from './support/app.ts';
import { createWorkspace, optionsFor } from './support/fleet-workspace.ts';
import { FLEET_FILES, startFleetControllers } from './support/fleet.ts';
import { conditionOf, FLUX_FILES, REQUESTED_AT, startFlux } from './support/flux.ts';
import { startToolNode } from './support/tool-cluster.ts';
import { describeOnNode } from './support/upstream.ts';

const GENERATED = 40;

/** Each gives the function that sets up one case: a namespace to deploy to, and the way to deploy there. */
const TOOLS = {
  async Fleet(node: RealNode) {
    await startFleetControllers(node.cluster, 'audit');
    return async () => {
      const workspace = await createWorkspace(node);
      const { namespace } = await workspace.app('unused');
      return {
        namespace,
        scope: workspace.scope('--fleet-strategy=auto'),
        async deploy(app: App, values = {}, more: { valuesKey: string }[] = []) {
          const valuesFrom = [{}, ...more].map(({ valuesKey: key }: { valuesKey?: string }) => ({
            secretKeyRef: { name: app.source.metadata.name, key },
          }));
          await workspace.bundle(app, optionsFor(app, { values, valuesFrom }));
          return workspace.deployment(app.name);
        },
        isReady: ({ spec, status }) =>
          status.ready === true && status.appliedDeploymentID === spec.deploymentID,
      };
    };
  },
  async Flux({ cluster, api }: RealNode) {
    const flux = await startFlux(cluster, 'audit');
    stops.push(flux.stop);
    return async () => {
      const { namespace } = await flux.app();
      return {
        namespace,
        scope: { namespaces: [namespace], flags: [] },
        deploy(app: App, values = {}, more: object[] = []) {
          const valuesFrom = [{}, ...more].map((entry) => ({
            kind: 'Secret',
            name: app.source.metadata.name,
            ...entry,
          }));
          return api.create(flux.helmRelease(app, { values, valuesFrom, upgrade: { disableWait: true } }));
        },
        isReady: (owner) => conditionOf(owner, 'Ready').status === 'True',
      };
    };
  },
};
const stops: (() => unknown)[] = [];

for (const [tool, files] of [
  ['Fleet', FLEET_FILES],
  ['Flux', FLUX_FILES],
] as const) {
  describeOnNode(`${tool}, audited`, files, () => {
    let node: RealNode, setUp;

    beforeAll(async () => {
      node = await startToolNode(files);
      setUp = await TOOLS[tool](node);
    });
    afterAll(() => Promise.all(stops.splice(0).map((stop) => stop())));

    async function begin() {
      const place = await setUp();
      const { namespace, scope } = place;
      const flags = [`--namespaces=${scope.namespaces.join()}`, ...scope.flags];
      const commands = commandsOf({ cluster: node.cluster, namespace, flags });
      return {
        ...place,
        commands,
        ready: (owner) => eventually(async () => place.isReady(await node.api.get(owner))),
        audit: async (...args: string[]) => verdictsOf(await commands('audit', '-o', 'json', ...args)),
        async install(...more: string[]) {
          const controller = await startController(node.cluster, {
            ...scope,
            flags: [...scope.flags, ...more],
          });
          onTestFinished(() => controller.kill());
          return controller;
        },
      };
    }

    it('finds the releases that are stale on the day of the install, and resyncs those alone', async () => {
      const { namespace, deploy, ready, audit, install, commands } = await begin();
      const apps = ['one', 'two', 'three'].map((name) => new App(node.api, namespace, name));
      await Promise.all(apps.map((app) => app.set('first')));
      const owners = await Promise.all(apps.map((app) => deploy(app, { label: 'inline' })));
      for (const [index, app] of apps.entries()) await app.deployed('first').then(() => ready(owners[index]));
      await apps[1].set('second');
      expect(Object.values(await audit())).toEqual([
        'Current/ValuesMatch',
        'Current/ValuesMatch',
        'Stale/ValuesDiffer',
      ]);

      await install();
      await recordIn(node.api, owners[1], 'Blocked/Stale');
      expect((await commands('trigger', '--stale', '--wait')).code).toBe(0);
      expect(await Promise.all(apps.map((app) => app.revision()))).toEqual([1, 2, 1]);
      expect((await commands('audit')).code).toBe(0);
    });

    it('tells which pods keep the old password after a rotation, and who rotated it', async () => {
      const { namespace, deploy, ready, audit, install, commands } = await begin();
      const charts = {
        checksum: { consumer: 'checksum' },
        plain: { consumer: 'env' },
        tracked: { consumer: 'env', tracked: true },
      };
      const db = new App(node.api, namespace, 'db');
      await db.set('first');
      const apps = Object.keys(charts).map((name) =>
        Object.assign(new App(node.api, namespace, name), { source: db.source }),
      );
      const owners = await Promise.all(apps.map((app) => deploy(app, charts[app.name])));
      const webs = apps.map(({ name }) => ref(DEPLOYMENT, namespace, `${name}-web`));
      const running = async (value: string) => {
        for (const [index, app] of apps.entries()) {
          await app.deployed(value);
          await node.rolledOut(webs[index]);
          await ready(owners[index]);
        }
      };
      await running('first');
      await install('--workloads');
      for (const owner of [...owners, webs[2]]) await recordIn(node.api, owner, 'Current');
      await nextSecond();

      await db.set('second');
      const waiting = commands('status', 'secret/db-values', '--wait', '--workloads', '-o', 'json').then(
        async (result) => ({
          ...result,
          tracked: await node.env(webs[2], 'VALUE'),
        }),
      );
      await running('second');
      const { code, json, tracked } = await waiting;
      expect(code).toBe(0);
      expect(tracked).toContain('second');
      expect(json.gaps).toMatchObject([
        { reason: 'NotRestarted', owners: [`Deployment ${namespace}/plain-web`] },
      ]);
      await node.rolledOut(webs[2]);
      const held = () => Promise.all(webs.map((web) => node.env(web, 'VALUE')));
      expect(await held()).toEqual([['second'], ['first'], ['second']]);
      expect(await audit('secret/db-values')).toMatchObject({
        'Deployment/checksum-web': 'Current/PodsNewer',
        'Deployment/plain-web': 'Stale/PodsOlder',
        'Deployment/tracked-web': 'Current/PodsNewer',
      });
      await node.restart(webs[1]);
      expect(await commands('audit', 'secret/db-values', '--wait', '--timeout=30s')).toMatchObject({
        code: 0,
      });
      expect(await held()).toEqual([['second'], ['second'], ['second']]);

      const { entries } = (await commands('history', 'secret/db-values', '-o', 'json')).json;
      expect(entries).toMatchObject(
        Array(3).fill({ keys: ['values.yaml'], manager: 'test', outcome: 'Deployed', revision: '2' }),
      );
    });

    it('merges generated values as we do', async () => {
      const { namespace, deploy, audit } = await begin();
      const inline = { a: { inline: true }, db: { password: 'inline', other: 1 } };
      const owners = await Promise.all(
        Array.from({ length: GENERATED }, async (_, seed) => {
          const app = new App(node.api, namespace, `case-${seed}`);
          const { targetPath, content } = targetPathCase(seed);
          await node.api.apply(
            secret(namespace, app.source.metadata.name, {
              'values.yaml': valuesText(seed),
              more: valuesText(seed + 5000),
              content,
            }),
          );
          const set =
            tool === 'Flux' && seed % 2 === 0
              ? [{ valuesKey: 'content', targetPath, literal: seed % 8 === 0 }]
              : [];
          return deploy(app, seed % 3 === 0 ? {} : inline, [{ valuesKey: 'more' }, ...set]);
        }),
      );
      // Some of them the tool refuses.
      const hasEnded = ({ status }) =>
        status?.release ||
        status?.conditions?.some(({ type, status, reason }) =>
          tool === 'Fleet'
            ? type === 'Deployed' && status === 'False'
            : type === 'Ready' && (status === 'True' || reason === 'ValuesError'),
        );
      for (const owner of owners)
        await eventually(async () => Boolean(hasEnded(await node.api.get(owner))), { timeout: 120_000 });
      const verdicts = Object.entries(await audit());
      expect(verdicts.filter(([, verdict]) => verdict.startsWith('Stale'))).toEqual([]);
      expect(verdicts.filter(([, verdict]) => verdict.startsWith('Current')).length).toBeGreaterThan(
        GENERATED * 0.7,
      );
    });

    it.runIf(tool === 'Flux')('notices a held change that Flux deploys by itself', async () => {
      const { namespace, deploy, install } = await begin();
      const app = new App(node.api, namespace, 'held');
      await app.set('first');
      const owner = await deploy(app);
      await app.deployed('first');
      await install('--hold');
      await recordIn(node.api, owner, 'Current');
      await app.set('second');
      await recordIn(node.api, owner, 'Pending/Held');
      await node.api.annotate(owner, { [REQUESTED_AT]: 'as its interval would' });
      expect((await recordIn(node.api, owner, 'Current/Deployed')).status.message).toMatch(/by itself/);
    });
  });
}
