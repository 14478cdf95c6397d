// Scenes whose controllers reach the API server through a fault proxy.
import { expect } from 'vitest';
import { cluster } from '../cluster/shared-cluster.ts';
import { eventually } from '../eventually.ts';
import type { Controller } from '../program/controller.ts';
import { type Replicas, type ReplicasOptions, startReplicas } from '../program/replicas.ts';
import type { App } from '../scenes/app.ts';
import { inScene, Scene, type SceneOptions } from '../scenes/scene.ts';
import { startArgo } from '../stand-ins/argocd/argocd.ts';
import type { Argo } from '../stand-ins/argocd/objects.ts';
import { startFlux } from '../stand-ins/flux/flux.ts';
import { now } from '../time.ts';
import { type Protocol, startFaultProxy } from './fault-proxy.ts';
import type { FaultProxy } from './fault-rules.ts';

/** Each kind costs a watch, and the scene has Flux alone. */
export const FLUX_ONLY = ['--no-fleet', '--no-argocd'];

export function inFaultScene(
  { protocol, ...options }: SceneOptions & { protocol?: Protocol },
  play: (scene: Scene, proxy: FaultProxy) => Promise<void>,
) {
  return async () => {
    const proxy = await startFaultProxy(cluster, '', protocol);
    const user = { ...(options.user ?? (await cluster.createUser())), server: proxy.server };
    const flags = [...FLUX_ONLY, ...(options.flags ?? [])];
    await inScene({ ...options, user, flags }, (scene) => play(scene, proxy))().finally(() => proxy.stop());
  };
}

export function withArgo(play: (argo: Argo, proxy: FaultProxy, controller: Controller) => Promise<void>) {
  return async () => {
    const argo = await startArgo(cluster);
    const options = { namespaces: argo.namespaces, flags: ['--argocd'] };
    await inFaultScene(options, (scene, proxy) => play(argo, proxy, scene.controller))().finally(argo.stop);
  };
}

/** The replicas share a user, so an app's `triggers` are those of both. */
export function withReplicas(
  options: ReplicasOptions,
  play: (scene: Scene, replicas: Replicas) => Promise<void>,
) {
  return async () => {
    const [namespace, user] = await Promise.all([cluster.namespace(), cluster.createUser()]);
    const flux = await startFlux(cluster, { namespaces: [namespace] });
    const flags = [...FLUX_ONLY, ...(options.flags ?? [])];
    const replicas = await startReplicas(cluster, { ...options, user, flags, namespaces: [namespace] });
    try {
      await play(new Scene(namespace, replicas.all[0], flux), replicas);
    } catch (error) {
      console.error(replicas.all.map(({ process }, n) => `Replica ${n}:\n${process.tail}`).join('\n'));
      throw error;
    } finally {
      flux.stop();
      await replicas.stop();
    }
  };
}

/** Waits for the last value, then checks that each value took one trigger and one revision. */
export async function expectDeliveredOnce(scene: Scene, app: App, ...values: string[]) {
  if (values.length > 0) await app.delivered(values.at(-1)!);
  await scene.caughtUp();
  expect(app.history).toEqual(['a', ...values]);
  expect(app.triggers).toHaveLength(values.length);
}

/** Waits until `/readyz` and the metric both say so. */
export function healthIs(controller: Controller, healthy: boolean) {
  return eventually(async () => {
    expect((await controller.probe('/readyz')).status).toBe(healthy ? 200 : 503);
    expect(await controller.metric('gitops_resync_watch_healthy')).toBe(Number(healthy));
  });
}

/** Times are for the reader: they depend on the machine, so no test asserts one. */
export function printTime(what: string, since: number, until = now()) {
  console.info(`${what}: ${((until - since) / 1000).toFixed(1)} s`);
}
