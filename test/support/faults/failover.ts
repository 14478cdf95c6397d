import { api } from '../cluster/shared-cluster.ts';
import type { Replica } from '../program/replicas.ts';
import type { Scene } from '../scenes/scene.ts';
import { expectDeliveredOnce } from './fault-scene.ts';

const HOLD = 'gitops-resync.io/hold';

export const timeOf = async (replica: Replica, message: string) =>
  Date.parse((await replica.logged(message)).time);

/** Ends the leader with one trigger under way and one change waiting, and makes another change in the gap. */
export async function failOver(scene: Scene, endLeader: () => Promise<void>) {
  const [busy, waiting, late, same] = await Promise.all([
    scene.release(),
    scene.release({ annotations: { [HOLD]: 'true' } }),
    scene.release(),
    scene.release(),
  ]);
  const install = scene.flux.gates.hold(busy.owner, 'install');
  await Promise.all([busy.set('b'), waiting.set('b')]);
  await Promise.all([install.reached(), waiting.is('Pending/Held')]);
  await Promise.all([endLeader(), late.set('b')]);
  install.release();
  await api.annotate(waiting.owner, { [HOLD]: null });
  await Promise.all([busy, waiting, late].map((app) => expectDeliveredOnce(scene, app, 'b')));
  await expectDeliveredOnce(scene, same);
}
