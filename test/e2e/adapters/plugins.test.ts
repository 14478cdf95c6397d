import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { argumentFor, type Commands, commandsOf } from '../../support/program/commands.ts';
import { startController } from '../../support/program/controller.ts';
import { temporaryFolder } from '../../support/program/processes.ts';
import { runProgram } from '../../support/program/program.ts';
import { recordIn } from '../../support/scenes/records.ts';

/** An adapter for ServiceAccounts. The label `fault` names the function that throws. */
const FAULTY = `
const failIn = (name, fault) => { if (fault === name) throw new Error('a bug in ' + name); };
export default { name: 'accounts', owners: [{
  group: '', kind: 'ServiceAccount',
  reduce({ metadata: { labels, annotations } }) {
    failIn('reduce', labels?.fault);
    return { fault: labels?.fault, source: labels?.source, token: annotations?.token };
  },
  describe({ namespace, state }) {
    failIn('describe', state.fault);
    return { references: [{ kind: 'Secret', namespace, name: state.source }] };
  },
  note: ({ state }) => failIn('note', state.fault) ?? null,
  step(owner, { token }) {
    failIn('step', owner.state.fault);
    if (owner.state.token === token) return { action: 'done', reason: 'Applied', message: 'Annotated.' };
    return { action: 'write', target: owner, patch: { metadata: { annotations: { token } } }, summary: 'Annotated' };
  },
}] };`;

function file(name: string, text: string) {
  const path = join(temporaryFolder('plugin'), name);
  writeFileSync(path, text);
  return path;
}

describe.concurrent('a plugin', () => {
  let ns: string;
  let command: Commands;

  beforeAll(async () => {
    ns = await cluster.namespace();
    const flags = ['--plugin', file('faulty.mjs', FAULTY)];
    await startController(cluster, { namespaces: [ns], flags });
    command = commandsOf({
      namespace: ns,
      flags: [...flags, '--namespaces', ns, '--controller-namespace', ns],
    });
  });

  test.for(['reduce', 'describe', 'note', 'step'])(
    'that throws in %s fails that owner alone, and loses no change',
    async (fault) => {
      await api.create(secret(ns, fault, { value: 'old' }));
      const account = (name: string) => {
        const metadata = { namespace: ns, name: `${name}-${fault}`, labels: { source: fault } };
        return api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
      };
      const [bad, good] = [await account('bad'), await account('good')];
      await Promise.all([bad, good].map((owner) => recordIn(api, owner, 'Current/Baselined')));
      await api.patch(bad, { metadata: { labels: { fault } } });
      await recordIn(api, await account('later'), 'Current');

      await api.apply(secret(ns, fault, { value: 'new' }));
      await recordIn(api, good, 'Current/Applied');
      await recordIn(api, bad, 'Failed/AdapterError');
      const { json } = await command('why', argumentFor(bad), '-o', 'json');
      expect(json.items).toMatchObject([{ tracked: true, reason: 'AdapterError', findings: [] }]);

      await api.patch(bad, { metadata: { labels: { fault: null } } });
      await recordIn(api, bad, 'Current/Applied');
      await eventually(async () => expect((await api.get(bad)).metadata.annotations?.token).toBeDefined());
    },
  );

  const declared = (fields: object) => {
    const references = [{ kind: 'Secret', name: '$.spec.name' }];
    const adapter = {
      name: 'mine',
      group: 'apps',
      kind: 'Deployment',
      references,
      trigger: { annotation: 'a' },
    };
    return ['--config', file('config.yaml', JSON.stringify({ customAdapters: [{ ...adapter, ...fields }] }))];
  };

  test.for([
    {
      flags: () => ['--plugin', file('empty.mjs', 'export default { name: "x" }')],
      error: 'owners must not be empty',
    },
    { flags: () => declared({ trigger: {} }), error: 'customAdapters[0].trigger: must have either' },
    { flags: () => ['--workloads', ...declared({})], error: 'Deployment' },
  ])('or declared adapter with a mistake stops the start with one line: $error', async ({ flags, error }) => {
    const scope = ['--listen', '127.0.0.1:0', '--namespaces', ns, '--dry-run'];
    const { code, stderr } = await runProgram(['run', ...scope, ...flags()], {
      KUBECONFIG: cluster.kubeconfig(),
    });
    expect(code).toBeGreaterThan(0);
    expect(stderr.split('\n')).toEqual([expect.stringContaining(error)]);
  });
});
