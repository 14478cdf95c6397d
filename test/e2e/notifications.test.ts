import { afterAll, beforeAll, expect, test } from 'vitest';
import { secret } from '../support/cluster/objects.ts';
import { api } from '../support/cluster/shared-cluster.ts';
import { eventually, until } from '../support/eventually.ts';
import { httpProxy, listen } from '../support/network/proxies.ts';
import { startReceiver } from '../support/program/webhook-receiver.ts';
import type { App } from '../support/scenes/app.ts';
import { type Scene, startScene } from '../support/scenes/scene.ts';

const COUNTER = 'gitops_resync_notifications_total';
const proxied: string[] = [];
const proxy = httpProxy((what) => proxied.push(what));
let scene: Scene;
let receiver: Awaited<ReturnType<typeof startReceiver>>;
beforeAll(async () => {
  receiver = await startReceiver();
  const env = { HTTP_PROXY: `127.0.0.1:${await listen(proxy)}` };
  scene = await startScene({ flags: ['--notify-secret', 'hook', '--log-level', 'trace'], env });
});
afterAll(async () => {
  await scene.stop();
  receiver.stop();
  proxy.close();
});

/** With the line break that `echo` adds. */
const setHook = (path: string) =>
  api.apply(secret(scene.controller.namespace, 'hook', { url: `${receiver.url}${path}\n` }));
const postsFor = ({ owner }: App) =>
  receiver.posts.filter(({ body }) => body.owner.name === owner.metadata.name);

test('a Secret that is missing is reported, stops no resync, and is used once it is there', async () => {
  const { error } = await scene.controller.logged('notifications cannot be sent yet');
  expect(error).toMatch(/hook does not exist.*"url"/);
  const app = await scene.release();
  await app.rotate('b');
  await scene.controller.logged('notification failed, will retry');
  await setHook('/T0KEN-one');
  const { body, headers } = await until(() => postsFor(app)[0]);
  expect(headers['content-type']).toContain('application/json');
  const { apiVersion, kind, metadata } = app.owner;
  expect(body).toEqual({
    id: expect.any(String),
    event: 'deployed',
    adapter: 'flux',
    owner: { apiVersion, kind, namespace: scene.namespace, name: metadata.name },
    phase: 'Current',
    reason: 'Deployed',
    message: expect.any(String),
    sources: [`Secret ${scene.namespace}/${app.source.metadata.name}`],
    at: expect.any(String),
  });
  await eventually(async () => expect(await scene.controller.metric(COUNTER, { outcome: 'sent' })).toBe(1));
  expect(await scene.controller.metric(COUNTER, { outcome: 'retried' })).toBeGreaterThan(0);
});

test('each outcome is posted once, to the URL of the moment, without a value', async () => {
  await setHook('/T0KEN-two');
  const app = await scene.release();
  await app.write({ 'values.yaml': 'value: hunter2\nbroken: true' });
  await app.is('Failed');
  await app.rotate('b');
  await api.delete(app.source);
  await until(() => postsFor(app).find(({ body }) => body.event === 'blocked'));
  expect(postsFor(app).map(({ path, body }) => `${path} ${body.event}`)).toEqual(
    ['failed', 'deployed', 'blocked'].map((event) => `/T0KEN-two ${event}`),
  );
  expect(JSON.stringify(receiver.posts)).not.toContain('hunter2');
});

test('a webhook that is not on loopback is reached through the proxy', async () => {
  const url = receiver.url.replace('127.0.0.1', 'chat.invalid');
  await api.apply(secret(scene.controller.namespace, 'hook', { url }));
  const app = await scene.release();
  await app.rotate('b');
  await until(() => postsFor(app)[0]);
  expect(proxied).toEqual(['POST chat.invalid']);
});

test('a webhook that never answers delays no trigger and no exit, and is never logged', async () => {
  await setHook('/T0KEN-three');
  receiver.answer = () => {};
  const app = await scene.release();
  await app.rotate('b');
  await until(() => postsFor(app)[0]);
  await app.rotate('c');
  await app.rotate('d');
  expect(postsFor(app).every(({ body }) => body.id === postsFor(app)[0].body.id)).toBe(true);

  const metrics = (await scene.controller.probe('/metrics')).body;
  expect((await scene.controller.stop()).code).toBe(0);
  expect(scene.controller.logs.map(({ msg }) => msg)).toContain('stopping with notifications unsent');
  const { stdout, stderr } = scene.controller.process;
  expect([...stdout, ...stderr, metrics].join()).not.toMatch(new RegExp(`T0KEN|${receiver.url}`));
});
