// `--namespaces` with a long list, which takes a watch for each kind in each namespace.
import { readdirSync, readlinkSync } from 'node:fs';
import { secret } from '../support/cluster/objects.ts';
import { entryFor, HELM_RELEASE, helmRelease, REQUESTED_AT } from '../support/stand-ins/flux/objects.ts';
import { KIB, launch, text, times, withCluster } from './load.ts';
import { amount, peakMegabytes, ratio, row } from './measure.ts';
import { medians, startStopwatch } from './stopwatch.ts';

const NAMESPACES = 300;
const AT_ONCE = ['--debounce=0', '--min-interval=0', '--rate=0'];
/** Two medians of the same controller differ by about this much. */
const NOISE = 1.1;

const values = (namespace) => secret(namespace, 'app', { 'values.yaml': `value: ${text(KIB)}` });

/** Its listener, its pipes and the benchmark's own probe are among them. */
function socketsOf(pid) {
  const folder = `/proc/${pid}/fd`;
  return readdirSync(folder).filter((fd) => readlinkSync(`${folder}/${fd}`).startsWith('socket:')).length;
}

export function manyNamespaces() {
  return withCluster(async ({ cluster, api }) => {
    const all = [];
    await times(NAMESPACES + 1, async (i) => {
      all[i] = await cluster.namespace('team');
      await api.create(helmRelease(all[i], 'app', [entryFor(await api.create(values(all[i])))]));
    });
    const sampled = async (namespaces) => {
      const [first] = namespaces;
      const controller = await launch(cluster, namespaces.length, [...AT_ONCE, `--namespaces=${namespaces}`]);
      const stopwatch = await startStopwatch(
        api,
        HELM_RELEASE,
        first,
        ({ metadata }) => metadata.annotations?.[REQUESTED_AT],
      );
      return { controller, sample: () => stopwatch.time(() => api.replace(values(first))) };
    };
    const [many, one] = [await sampled(all.slice(1)), await sampled(all.slice(0, 1))];
    const [latency, baseline] = await medians(200, many.sample, one.sample);
    const { pid } = many.controller.process;
    const [sockets, peak] = [socketsOf(pid), peakMegabytes(pid)];
    await Promise.all([many.controller.stop(), one.controller.stop()]);
    row(`Sockets, ${NAMESPACES} namespaces`, sockets, '', '100', sockets <= 100);
    row(`Peak RSS, ${NAMESPACES} namespaces`, amount(peak, 'MB'), '', '256 MB', peak <= 256);
    row(
      `Change to trigger, p50, ${NAMESPACES} namespaces`,
      `${amount(latency, 'ms')} (${ratio(latency, baseline)})`,
      `one: ${amount(baseline, 'ms')}`,
      `no worse (${NOISE}x)`,
      latency <= baseline * NOISE,
    );
  });
}
