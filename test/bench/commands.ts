// Every command, 80 ms from a cluster of 50 and then of 500 namespaces, beside kubectl.
import { spawnSync } from 'node:child_process';
import { ref } from '../support/cluster/api.ts';
import { secret } from '../support/cluster/objects.ts';
import { run } from '../support/program/processes.ts';
import { isolatedEnv, programPath } from '../support/program/program.ts';
import { recordIn } from '../support/scenes/records.ts';
import { HELM_RELEASE } from '../support/stand-ins/flux/objects.ts';
import { addNamespaces, namespaceOf, RELEASES_EACH, startDistantRelay } from './commands-estate.ts';
import { launch, text, withCluster } from './load.ts';
import { amount, median, ratio, row, seconds } from './measure.ts';

const ROUND_TRIP = 80;
const SIZES = [50, 500];
const RUNS = 3;
const STARTS = 15;
const HERE = `-n ${namespaceOf(7)}`;
const SOURCE = `secret/app-0-values ${HERE}`;
/** Under a policy that needs an approval. A rollout can span namespaces, so a command about it lists every record. */
const GOVERNED = namespaceOf(8);
const POLICIES = JSON.stringify([{ name: 'prod', namespaces: [GOVERNED], approval: true }]);
const RECORDS = `get resyncs ${HERE}`;
/** Neither Flux nor a kubelet runs here, so an audit of everything finds what is Stale or Unknown. */
const EXIT_CODES = [0, 2, 4];

/** Each command, the kubectl command that reads about as much, and its target in seconds at the full size. */
const CASES: [ours: string, kubectl: string, target?: number][] = [
  [`status ${SOURCE}`, RECORDS, 1.5],
  [`status helmrelease/app-0 ${HERE}`, RECORDS, 1.5],
  [`why ${SOURCE}`, RECORDS, 1.5],
  [`why helmrelease/app-0 ${HERE}`, RECORDS, 1.5],
  [`history ${SOURCE}`, RECORDS, 1.5],
  [`trigger helmrelease/app-1 ${HERE}`, RECORDS, 1.5],
  [`approve secret/app-0-values -n ${GOVERNED}`, RECORDS, 1.5],
  [`status ${SOURCE} --wait`, RECORDS],
  [`sources ${HERE}`, `get secrets ${HERE}`, 1.5],
  [`rotate ${SOURCE} --dry-run`, `get pods ${HERE}`],
  [`graph ${SOURCE}`, `get pods ${HERE}`],
  [`audit ${SOURCE}`, `get pods ${HERE}`, 3],
  ['status -A', 'get resyncs -A'],
  ['sources -A', 'get secrets,pods -A'],
  ['audit -A', 'get secrets,pods -A', 20],
];

/** The user and system time of a whole run, as the shell's `times` gives it for its children. */
function cpuOf(args: string[]) {
  const script = `for _ in $(seq ${STARTS}); do "$@" >/dev/null || exit; done; times`;
  const { stdout, status } = spawnSync('bash', ['-c', script, 'bash', process.execPath, ...args], {
    env: isolatedEnv(),
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(`${args.join(' ')} failed`);
  const [user, system] = [...stdout.matchAll(/(\d+)m([\d.]+)s/g)].slice(-2).map(([, m, s]) => 60 * +m + +s);
  return ((user + system) * 1000) / STARTS;
}

function starts() {
  const bare = cpuOf(['-e', '']);
  for (const [name, args] of [
    ['`--help`', ['--help']],
    ['A Tab after `status --wa`', ['complete', '--', 'status', '--wa']],
  ] as const) {
    const cpu = cpuOf([programPath(), ...args]);
    const baseline = `bare Node: ${amount(bare, 'ms')}`;
    row(`${name}: CPU`, `${amount(cpu, 'ms')} (${ratio(cpu, bare)})`, baseline, '2x', cpu <= 2 * bare);
  }
}

async function timeOf(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  prepare?: () => Promise<unknown>,
) {
  const samples: number[] = [];
  for (let i = 0; i < RUNS; i++) {
    await prepare?.();
    const once = async () => {
      const { code, stderr } = await run(program, args, { env });
      if (!EXIT_CODES.includes(code!)) throw new Error(`${args.join(' ')} exited with ${code}:\n${stderr}`);
    };
    samples.push(await seconds(once));
  }
  return median(samples);
}

/** Gives `approve` something to approve. */
async function writeChange({ api }) {
  await api.apply(secret(GOVERNED, 'app-0-values', { 'values.yaml': `db:\n  password: p${text(32)}\n` }));
  await recordIn(api, ref(HELM_RELEASE, GOVERNED, 'app-0'), 'Blocked/AwaitingApproval');
}

async function timeAll(cluster, size: number, only: RegExp) {
  const user = await cluster.createUser();
  const relay = await startDistantRelay(user.server, ROUND_TRIP);
  // kubectl keeps its discovery in this home, as it does for a user.
  const env = isolatedEnv({ KUBECONFIG: cluster.kubeconfig({ ...user, server: relay.server }) });
  const counts = () => [cluster.requests({ user: user.name }).length, relay.bytesSoFar()];
  const baselines = new Map<string, number>();
  const tab: (typeof CASES)[number] = [`complete -- why ${HERE} secret/`, `get secrets ${HERE} -o name`];
  for (const [ours, theirs, target] of [...CASES, tab].filter(([ours]) => only.test(ours))) {
    if (!baselines.has(theirs)) baselines.set(theirs, await timeOf('kubectl', theirs.split(' '), env));
    const before = counts();
    const time = await timeOf(
      process.execPath,
      [programPath(), ...ours.split(' ')],
      env,
      ours.startsWith('approve') ? () => writeChange(cluster) : undefined,
    );
    const [requests, bytes] = counts().map((count, i) => (count - before[i]) / RUNS);
    const isJudged = target !== undefined && size === SIZES.at(-1);
    row(
      `\`${ours.replace(HERE, '-n NS')}\`, ${size} namespaces`,
      `${time.toFixed(2)} s, ${Math.round(requests)} requests, ${amount(bytes / 1000, 'kB')}`,
      `\`kubectl ${theirs.replace(HERE, '-n NS')}\`: ${baselines.get(theirs)!.toFixed(2)} s`,
      ...(isJudged ? [`${target} s`, time <= target] : ['', '']),
    );
  }
}

/** `BENCH_COMMANDS` is a pattern that chooses among the commands. */
export function commands() {
  starts();
  const only = new RegExp(process.env.BENCH_COMMANDS ?? '');
  return withCluster(async ({ cluster, api }) => {
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'gitops-resync' } });
    for (const [i, size] of SIZES.entries()) {
      await addNamespaces(api, SIZES[i - 1] ?? 0, size);
      const controller = await launch(
        cluster,
        size * RELEASES_EACH,
        ['--leader-elect', '--policies', POLICIES],
        'gitops-resync',
      );
      await timeAll(cluster, size, only).finally(() => controller.stop());
    }
  });
}
