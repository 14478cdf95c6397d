// One source, and many owners in four waves.
import { secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { entryFor, HELM_RELEASE, helmRelease, REQUESTED_AT } from '../support/stand-ins/flux/objects.ts';
import { Reconciler } from '../support/stand-ins/reconciler.ts';
import { kubeTime, sleep } from '../support/time.ts';
import { launch, settled, STANDARD, times, withCluster } from './load.ts';
import { amount, cpuSeconds, LONG, peakMegabytes, ratio, row, TENFOLD } from './measure.ts';

const MANY_OWNERS = 20_000;
/** A scrape counts every owner, so scraping without a pause would add work that grows with their square. */
const BETWEEN_SCRAPES = 5000;
/** The share of the owners that is in this wave or an earlier one. */
const SHARES = [0.01, 0.1, 0.4, 1];
const POLICY = {
  name: 'bench',
  waves: SHARES.map((_, wave) => ({
    selector: { matchLabels: { wave: String(wave) } },
    soak: '2s',
    maxUpdate: '25%',
  })),
};
/** At the default rate, waiting for the limiter would be all that is measured. */
const FLAGS = ['--rate', '0'];

/** Answers each request in one write, so that the server's time goes to the controller. */
async function startTool(api) {
  const tool = new Reconciler(api, {
    type: HELM_RELEASE,
    wakes: (a, b) => a.metadata.annotations?.[REQUESTED_AT] !== b.metadata.annotations?.[REQUESTED_AT],
    async reconcile(release) {
      const token = release.metadata.annotations?.[REQUESTED_AT];
      if (!token) return;
      const ready = {
        type: 'Ready',
        status: 'True',
        reason: 'Succeeded',
        message: '',
        lastTransitionTime: kubeTime(),
      };
      await api.patchStatus(release, {
        observedGeneration: 1,
        lastHandledReconcileAt: token,
        conditions: [ready],
      });
    },
  });
  await tool.start();
  return tool;
}

/** Gives the figures of one rotation for each list of flags, each in a process of its own. */
function rotate(owners: number, ...runs: string[][]) {
  return withCluster(async ({ cluster, api, namespaceOf }) => {
    const write = (value) =>
      api.apply(secret(namespaceOf(0), 'shared', { 'values.yaml': `value: ${value}` }));
    const entries = [entryFor(await write('first'))];
    await times(owners, (i) => {
      const labels = { wave: String(SHARES.findIndex((share) => i < share * owners)) };
      return api.create(helmRelease(namespaceOf(0), `release-${i}`, entries, { labels }));
    });
    const tool = await startTool(api);
    const figures = [];
    let controllerNamespace;
    for (const [run, flags] of runs.entries()) {
      const controller = await launch(cluster, owners, [...FLAGS, ...flags], controllerNamespace);
      controllerNamespace = controller.namespace;
      const { pid } = controller.process;
      const [before, startedAt] = [cpuSeconds(pid), Date.now()];
      await write(`run-${run}`);
      await eventually(
        async () => {
          await sleep(BETWEEN_SCRAPES);
          return (await controller.metric('gitops_resync_change_to_confirmation_seconds_count')) === owners;
        },
        { timeout: 3_600_000 },
      );
      // The last soak ends with a write.
      await eventually(() => Date.now() - Date.parse(controller.logs.at(-1).time) > 3000, LONG);
      await settled(controller, owners);
      const writes =
        controller.writes({ resource: 'resyncs' }).filter(({ at }) => at >= startedAt).length / owners;
      figures.push({ cpu: cpuSeconds(pid) - before, peak: peakMegabytes(pid), writes });
      await controller.stop();
    }
    tool.stop();
    return figures;
  });
}

export async function rollouts() {
  const governed = ['--policies', JSON.stringify([POLICY])];
  const [waves, plain] = await rotate(STANDARD.owners, governed, []);
  row(
    'Peak RSS, 2,000 owners in four waves',
    amount(waves.peak, 'MB'),
    `no policy: ${amount(plain.peak, 'MB')}`,
    '192 MB',
    waves.peak <= 192,
  );
  row(
    'Record writes for each of them',
    waves.writes.toFixed(1),
    `no policy: ${plain.writes.toFixed(1)}`,
    '3 more',
    waves.writes <= plain.writes + 3,
  );
  const [many] = await rotate(MANY_OWNERS, governed);
  const measured = `${amount(many.cpu, 's')} (${ratio(many.cpu, waves.cpu)})`;
  row(
    'CPU, 20,000 owners in four waves',
    measured,
    `2,000: ${amount(waves.cpu, 's')}`,
    `${TENFOLD}x`,
    many.cpu <= waves.cpu * TENFOLD,
  );
}
