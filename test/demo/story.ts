// What the demo shows. Every figure that it prints is read back from the server or the stand-ins.
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { table } from '../../src/render/text.ts';
import { ROOT } from '../support/cluster/binaries.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { type Controller, startController } from '../support/program/controller.ts';
import { Process } from '../support/program/processes.ts';
import { isolatedEnv, programPath } from '../support/program/program.ts';
import { eventOn, recordIn, recordOf } from '../support/scenes/records.ts';
import { type App, database, deployApps, VALUES } from './estate.ts';

const POLICY = {
  name: 'shop',
  namespaces: ['shop'],
  waves: [{ selector: { matchLabels: { tier: 'canary' } }, soak: '1s' }],
};
const REPORT = '.cache/demo-report.html';
const NEW_PASSWORD = 'node test/demo/new-password.js kv/db';

async function showApps(controller: Controller, apps: App[]) {
  const rows = apps.map(async ({ owner, source, passwords }) => {
    const { phase, reason } = (await recordOf(controller.cluster.api, owner))?.status ?? {};
    const history = await passwords();
    const revisions =
      owner.kind === 'Deployment'
        ? (await controller.cluster.api.get(owner)).metadata.generation
        : history.length;
    const name = `${owner.kind} ${owner.metadata.name}`;
    return [name, source, phase && `${phase} (${reason})`, String(revisions), String(history.at(-1))];
  });
  const header = ['APP', 'READS SECRET', 'RECORD', 'REVISIONS', 'DEPLOYED PASSWORD'];
  const triggers = controller.writes({ resource: ['gitrepos', 'bundledeployments', 'helmreleases'] });
  console.log(table(header, await Promise.all(rows), '   ').join('\n'));
  console.log(`   Triggers so far: ${triggers.length}`);
}

/** Waits until the controller has fetched the Secret again, and its debounce of 2 s has passed. */
async function editHarmlessly(controller: Controller, edit: () => Promise<unknown>) {
  const fetches = () => controller.requests({ verb: 'get', resource: 'secrets', name: 'db' }).length;
  const before = fetches();
  await edit();
  await eventually(() => fetches() > before);
  await sleep(2500);
}

/** Gives a function that runs a command as a person would, and shows each line as it is printed. */
function terminal(cluster: Cluster, provider: string) {
  const env = isolatedEnv({ KUBECONFIG: cluster.kubeconfig(undefined, 'shop'), DEMO_PROVIDER: provider });
  const show = (line: string) => console.log(`   ${line}`.trimEnd());
  return async (line: string, expectedCode: number) => {
    show(`$ gitops-resync ${line}`);
    const args = [programPath(), ...line.split(' ')];
    const command = new Process(process.execPath, args, { env, cwd: ROOT, onLine: show, timeout: 120_000 });
    const { code } = await command.exited;
    [...command.stderr, `(exit code ${code})`].forEach(show);
    if (code !== expectedCode) throw new Error(`that command should have ended with ${expectedCode}`);
  };
}

/** Gives the path of the last rotation's report. */
export async function playStory(cluster: Cluster) {
  const { api } = cluster;
  const { apps, secrets, provider } = await deployApps(cluster);
  const [web, billing] = apps;
  const type = terminal(cluster, provider);
  const showTrigger = async ({ owner }: App) =>
    console.log(
      `   Event on ${owner.kind} ${owner.metadata.name}: ${(await eventOn(api, owner, 'Triggered')).message}`,
    );

  console.log(
    '\n1. Six apps are running, and five share a password. No controller runs yet. One has missed a rotation.',
  );
  await type('audit secret/db -n shop', 2);

  console.log(
    '\n2. The controller starts, with a policy that has api-canary go first. The stale release is resynced.',
  );
  const controller = await startController(cluster, {
    controllerNamespace: 'gitops-resync',
    quick: false,
    flags: [
      ...['--fleet-strategy', 'auto', '--min-interval', '2s', '--leader-elect'],
      ...['--policies', JSON.stringify([POLICY])],
    ],
  });
  for (const { owner } of apps.filter(({ owner }) => owner.kind !== 'Deployment'))
    await recordIn(api, owner, owner === web.owner ? 'Blocked/Stale' : 'Current');
  await type('trigger --stale --wait', 0);
  await showTrigger(web);
  await showApps(controller, apps);

  console.log(
    '\n3. A label of Secret shop/db changes, then a key that no app reads, and a comment in the values.',
  );
  await editHarmlessly(controller, async () => {
    await api.patch(secret('shop', 'db', {}), { metadata: { labels: { team: 'shop' } } });
    await secrets.apply(database({ 'values.yaml': `# rotated monthly\n${VALUES}`, note: 'two' }));
  });
  await showApps(controller, apps);

  console.log('\n4. A rotation brings a value that cannot be installed. It stops at the canary.');
  await type(`rotate secret/db -n shop -- ${NEW_PASSWORD} --broken`, 2);
  await showApps(controller, apps);
  await type('history secret/db -n shop', 0);

  console.log(
    '\n5. One command rotates the password in both namespaces. Nothing redeploys exporter, so it is restarted.',
  );
  mkdirSync(dirname(join(ROOT, REPORT)), { recursive: true });
  await type(`rotate secret/db -n shop --restart --report ${REPORT} -- ${NEW_PASSWORD}`, 0);
  await showApps(controller, apps);
  await showTrigger(billing);
  return join(ROOT, REPORT);
}
