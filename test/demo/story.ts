// What the demo shows. Every figure that it prints is read back from the server or the stand-ins.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../support/cluster/cluster.ts';
import { secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { type Controller, startController } from '../support/program/controller.ts';
import { runProgram } from '../support/program/program.ts';
import { eventOn, recordIn, recordOf } from '../support/scenes/records.ts';
import { type App, deployApps, ROTATED, syncSecret } from './estate.ts';

const POLICY = {
  name: 'shop',
  namespaces: ['shop'],
  waves: [{ selector: { matchLabels: { tier: 'canary' } }, soak: '1s' }],
};
const SOURCE = `secret/${ROTATED}`;

async function showApps(controller: Controller, apps: App[]) {
  const rows = [['OWNER', 'READS SECRET', 'RECORD', 'REVISIONS', 'DEPLOYED PASSWORD']];
  for (const { owner, source, releases } of apps) {
    const { phase, reason } = (await recordOf(controller.cluster.api, owner))!.status;
    const history = releases.of(owner);
    const name = `${owner.kind} ${owner.metadata.name}`;
    rows.push([
      name,
      source,
      `${phase} (${reason})`,
      String(history.length),
      String(history.at(-1)?.password),
    ]);
  }
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  for (const row of rows)
    console.log(
      `   ${row
        .map((cell, i) => cell.padEnd(widths[i]))
        .join('  ')
        .trimEnd()}`,
    );
  console.log(
    `   Triggers so far: ${controller.writes({ resource: ['gitrepos', 'bundledeployments', 'helmreleases'] }).length}`,
  );
}

/** Waits until the controller has fetched the Secret again, and its debounce of 2 s has passed. */
async function editHarmlessly(controller: Controller, edit: () => Promise<unknown>) {
  const fetches = () => controller.requests({ verb: 'get', resource: 'secrets', name: ROTATED }).length;
  const before = fetches();
  await edit();
  await eventually(() => fetches() > before);
  await sleep(2500);
}

/** Gives a function that runs a command as a person would, and shows what it prints. */
function terminal(cluster: Cluster) {
  const env = { KUBECONFIG: cluster.kubeconfig(undefined, 'shop') };
  return async (command: string, ...args: string[]) => {
    const { stdout, code } = await runProgram([command, ...args], env);
    console.log(
      [`$ gitops-resync ${command} ${args.join(' ')}`, ...stdout.split('\n'), `(exit code ${code})`]
        .map((line) => `   ${line}`.trimEnd())
        .join('\n'),
    );
  };
}

export async function playStory(cluster: Cluster) {
  const { api } = cluster;
  const apps = await deployApps(cluster);
  const [web, billing] = apps;
  const readers = apps.filter(({ source }) => source === ROTATED);
  const type = terminal(cluster);
  const showTrigger = async ({ owner }: App) =>
    console.log(
      `   Event on ${owner.kind} ${owner.metadata.name}: ${(await eventOn(api, owner, 'Triggered')).message}`,
    );

  console.log(
    '\n1. Five apps are running, and four share a password. No controller runs yet. One has missed a rotation.',
  );
  await type('audit', SOURCE);

  console.log(
    '\n2. The controller starts, with a policy that has api-canary go first. The stale release is resynced.',
  );
  const controller = await startController(cluster, {
    controllerNamespace: 'gitops-resync',
    quick: false,
    flags: [
      '--fleet-strategy',
      'auto',
      '--min-interval',
      '2s',
      '--leader-elect',
      '--policies',
      JSON.stringify([POLICY]),
    ],
  });
  for (const { owner } of apps) await recordIn(api, owner, owner === web.owner ? 'Blocked/Stale' : 'Current');
  await type('trigger', '--stale', '--wait');
  await showTrigger(web);
  await showApps(controller, apps);

  console.log(
    `\n3. A label of Secret ${ROTATED} changes, then a key that no app reads, and a comment in the values.`,
  );
  await editHarmlessly(controller, async () => {
    await api.patch(secret('shop', ROTATED, {}), { metadata: { labels: { team: 'shop' } } });
    await syncSecret(cluster, ROTATED, { 'values.yaml': '# rotated monthly\npassword: first', note: 'two' });
  });
  await showApps(controller, apps);

  console.log('\n4. A rotation brings a value that cannot be installed. It stops at the canary.');
  await syncSecret(cluster, ROTATED, { 'values.yaml': 'password: bad\nbroken: true' });
  await type('status', SOURCE, '--wait');
  await showApps(controller, apps);

  console.log(
    '\n5. The value is corrected. It goes to the canary, and then to the others. Bundle mailer shares a GitRepo with billing.',
  );
  await syncSecret(cluster, ROTATED, { 'values.yaml': 'password: second' });
  for (const { owner, releases } of readers) {
    await releases.deployed(owner, { password: 'second' });
    await recordIn(api, owner, 'Current/Deployed');
  }
  await showTrigger(billing);
  await showApps(controller, apps);

  console.log('\n6. May the old password go?');
  await type('audit', SOURCE, '--wait');
}
