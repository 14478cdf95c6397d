// A marked value goes through every adapter, failure and fault. Then everything that the program put out is searched.
import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { buildEstate } from '../support/checker/estate.ts';
import { KEY } from '../support/checker/shapes.ts';
import type { Manifest } from '../support/cluster/api.ts';
import { WRITES } from '../support/cluster/audit.ts';
import { kubeconfigOf } from '../support/cluster/cluster.ts';
import { configMap, secret } from '../support/cluster/objects.ts';
import { api, cluster } from '../support/cluster/shared-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startFaultProxy } from '../support/faults/fault-proxy.ts';
import { startController } from '../support/program/controller.ts';
import { runProgram } from '../support/program/program.ts';
import { startReceiver } from '../support/program/webhook-receiver.ts';
import { recordIn, recordOf } from '../support/scenes/records.ts';
import { bundleReading } from '../support/stand-ins/fleet/objects.ts';

// Short, as parsers quote only a few characters of their input.
const MARK = 'zq7Xk2Vw9';
const VALUES = {
  first: `value: ${MARK}1`,
  second: `value: ${MARK}2`,
  // The tools' messages quote these two.
  broken: `value: ${MARK}\nbroken: true`,
  unparsable: `${MARK} is no map`,
};

const base64 = (plain: string) => Buffer.from(plain).toString('base64');

/** Beginnings, so that a form that was cut short is found too. */
function formsOf(plain: string) {
  const digests = ['md5', 'sha1', 'sha256', 'sha512'].flatMap((algorithm) =>
    [plain, base64(plain), JSON.stringify(plain)].map((input) =>
      createHash(algorithm).update(input).digest(),
    ),
  );
  const encodings = ['hex', 'base64', 'base64url'] as const;
  return digests.flatMap((digest) => encodings.map((encoding) => digest.toString(encoding).slice(0, 12)));
}

const TRACES = [
  MARK,
  Buffer.from(MARK).toString('hex'),
  // Inside a longer text, its base64 depends on where it starts.
  ...[0, 1, 2].map((offset) => base64(MARK.slice(offset, offset + 6))),
  ...[MARK, `${MARK}1`, `${MARK}2`, ...Object.values(VALUES)].flatMap(formsOf),
  // Flux's status holds a plain hash of the values.
  ...[`${MARK}1`, `${MARK}2`].flatMap((value) => formsOf(JSON.stringify({ value }))),
];

function tracesIn(output: unknown) {
  const text = JSON.stringify(output);
  return TRACES.filter((trace) => text.includes(trace));
}

/** As `kubectl apply` does, it copies the payload into the metadata. */
function write({ kind, metadata: { namespace, name } }: Manifest, value: string) {
  const source = (kind === 'Secret' ? secret : configMap)(namespace!, name, { [KEY]: value });
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(source) };
  return api.patch(source, { data: source.data, metadata: { annotations } });
}

describe.concurrent('a marked value', () => {
  test('is in no log, request, record, Event, metric, notification or command output', async () => {
    const [estate, proxy, user, webhook, controllerNamespace] = await Promise.all([
      buildEstate(cluster, 1),
      startFaultProxy(cluster),
      cluster.createUser(),
      startReceiver(),
      cluster.namespace('controller'),
    ]);
    const { fleet, groups, owners } = estate;
    const sources = groups.flatMap((group) => group.sources);
    const writeAll = (value: string) => Promise.all(sources.map((source) => write(source, value)));
    await writeAll(VALUES.first);
    await api.create(secret(controllerNamespace, 'webhook', { url: `${webhook.url}/${MARK}` }));
    // The first answer is a failure that quotes the URL, so that the controller has something to log.
    webhook.answer = (response, { path }) =>
      response.writeHead(webhook.posts.length > 1 ? 200 : 500).end(path);
    const kubeconfig = await api.create(secret(fleet.workspace, 'broken', { value: `token: "${MARK}\n: [` }));
    await fleet.addCluster('broken', { spec: { kubeConfigSecret: kubeconfig.metadata.name } });
    await fleet.bundle('broken', bundleReading([sources[0]], ['broken']));

    const namespaces = [...new Set([...estate.namespaces, ...fleet.namespaces])];
    const scope = [...estate.flags, '--fleet-downstream'];
    const controller = await startController(cluster, {
      ...{ namespaces, controllerNamespace, user: { ...user, server: proxy.server } },
      flags: [...scope, '--log-level', 'trace', '--notify-secret', 'webhook'],
    });
    // Until each record has taken in these versions, and is no longer on its way.
    const handled = (written: Manifest[]) =>
      eventually(async () => {
        const versions = written.map(({ metadata }) => metadata.resourceVersion);
        for (const { object } of owners) {
          const { status } = (await recordOf(api, object))!;
          expect(versions).toEqual(expect.arrayContaining(status.references.map((r) => r.resourceVersion)));
          expect(status.phase, object.metadata.name).toMatch(/Current|Failed|Blocked/);
        }
      });
    await Promise.all(owners.map(({ object }) => recordIn(api, object, 'Current')));
    await recordIn(api, fleet.deployment('broken', 'broken'), 'Blocked/KubeconfigRefused');

    // Answers and watch lines that hold the value and cannot be parsed, and an error page that quotes it.
    const reads = ({ verb, name }) => verb === 'get' && name === sources[0].metadata.name;
    const garbled = [200, 502].map((code) => proxy.fail(reads, { type: 'status', code, body: MARK }, 1));
    const garbledList = proxy.fail(
      { verb: 'list', resource: 'secrets' },
      { type: 'status', code: 200, body: MARK },
      1,
    );
    for (const watch of proxy.watches({ resource: 'configmaps' })) watch.endWith(MARK);
    for (const watch of proxy.watches({ resource: 'secrets' })) watch.expire();
    await handled(await writeAll(VALUES.second));
    await Promise.all([...garbled, garbledList].map(({ hit }) => hit()));

    await handled(await writeAll(VALUES.broken));
    for (const adapter of ['flux', 'fleet', 'argocd']) {
      const { object } = owners.find((owner) => owner.adapter === adapter)!;
      await recordIn(api, object, 'Failed');
      expect(tracesIn((await api.get(object)).status), `${adapter} quotes it`).toContain(MARK);
    }
    const [release] = owners;
    const subject = ['-n', release.object.metadata.namespace!];
    const access = [
      '--namespaces',
      namespaces.join(),
      '--controller-namespace',
      controllerNamespace,
      ...scope,
    ];
    const commands = await Promise.all(
      [
        ['status', '-o', 'yaml'],
        ['why', `helmrelease/${release.object.metadata.name}`, ...subject],
        ['why', `${sources[0].kind}/${sources[0].metadata.name}`, ...subject, '-o', 'json'],
        ['graph'],
      ].map((args) => runProgram([...args, ...access], { KUBECONFIG: cluster.kubeconfig() })),
    );
    for (const { stdout, stderr } of commands) expect(stdout, stderr).toContain(release.object.metadata.name);
    await Promise.all(release.reads.map(({ source }) => write(source, VALUES.unparsable)));
    await recordIn(api, release.object, 'Blocked/InvalidValues');
    await api.patch(release.object, {
      metadata: { annotations: { 'gitops-resync.io/check-values': 'false' } },
    });

    await recordIn(api, release.object, 'Failed/ValuesError');

    for (const event of ['deployed', 'failed', 'blocked']) {
      await eventually(() => JSON.stringify(webhook.posts).includes(`"${event}"`));
    }
    const probes = await Promise.all(['/metrics', '/readyz'].map((path) => controller.probe(path)));
    await controller.stop();
    estate.stop();
    webhook.stop();
    await proxy.stop();

    // The bodies are every version of each record, each Event and each trigger.
    const written = proxy.requests({ verb: 'write' });
    expect(written.map(({ resource }) => resource)).toEqual(expect.arrayContaining(['resyncs', 'events']));
    expect(controller.logs.map(({ level }) => level)).toContain('debug');
    const { stdout, stderr } = controller.process;
    const posts = webhook.posts.map(({ headers, body }) => ({ headers, body }));
    const outputs = { stdout, stderr, requests: proxy.requests(), probes, posts, commands };
    for (const [name, output] of Object.entries(outputs)) expect(tracesIn(output), name).toEqual([]);
    expect(controller.requests({ verb: WRITES, resource: 'secrets', namespace: namespaces })).toEqual([]);
  });

  const valid = () => kubeconfigOf({ ...cluster.info, token: MARK });
  const withUser = (user: object) => ({ ...valid(), users: [{ name: 'test', user }] });
  const failing = `console.log('${MARK}'); process.exit(1)`;
  const exec = (script: string) => ({ exec: { command: process.execPath, args: ['-e', script] } });

  test.each<[string, () => string | object]>([
    ['is not YAML', () => `users:\n- user:\n    token: "${MARK}\n  : [`],
    ['has an alias that is not defined', () => `users:\n- user:\n    token: *${MARK}`],
    ['has the wrong shape', () => ({ ...valid(), users: MARK })],
    ['has a token that the server refuses', valid],
    ['has a token that cannot be a header', () => withUser({ token: `${MARK}\n${MARK}` })],
    [
      'has a key that is no key',
      () => withUser({ 'client-key-data': base64(MARK), 'client-certificate-data': base64(MARK) }),
    ],
    ['runs a program that fails', () => withUser(exec(failing))],
    ['runs a program that prints no JSON', () => withUser(exec(`console.log('${MARK}')`))],
  ])('is not in the error for a kubeconfig that %s', async (_, content) => {
    const file = cluster.writeFile('kubeconfig', content());
    const result = await runProgram([
      'run',
      '--kubeconfig',
      file,
      '--log-level',
      'trace',
      '--listen',
      '127.0.0.1:0',
    ]);
    expect(result.code).toBe(1);
    expect(result.stderr.split('\n')).toHaveLength(1);
    expect(tracesIn(result)).toEqual([]);
  });
});
