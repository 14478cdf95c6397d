import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DECLARED_REASONS } from '../../src/api/reasons.ts';
import { ROOT } from '../support/cluster/binaries.ts';

/** These hold no reason, and many other CamelCase words. */
const WITHOUT_REASONS = /^src\/(cli|kube|notify|manager|helm)\/|^src\/api\/crd\.ts/;
/** The audit's reasons have a page of their own. */
const OF_THE_AUDIT =
  /^src\/(verify|audit|collect|graph|search|ops|render)\/|^adapters\/(external-secrets|producers|copiers)/;

/** Every other CamelCase word in quotes counts as a reason, so that a new one cannot be overlooked. */
const OTHER_WORDS = `
  AppProject Application ApplicationSet Bundle BundleDeployment Cluster ClusterGroup ConfigMap CronJob DaemonSet
  Deployment DeploymentConfig GitRepo HelmOp HelmRelease Job Kustomization Namespace Pod ReplicaSet Resync Rollout Secret
  SecretProviderClass SecretProviderClassPodStatus StatefulSet
  Current Pending Resyncing Blocked Failed Unknown True False Normal Warning In NotIn Exists DoesNotExist Apply
  ControllerRevision Ingress ServiceAccount PersistentVolume StorageClass
  Namespaced Change Failure Halt Trigger Repair Approval Asked Running Stopped NotInstalled Complete Rolling
  Tracked Changed WriteNotSeen Missing NotInRecord NotTracked
  Ready Installed Monitored GitPolling Stalled Reconciling ReconciliationSucceeded Progressing
  Healthy Synced OutOfSync Succeeded Error Plugin ErrorOccurred Verified
  NewReplicaSetCreated FoundNewReplicaSet ReplicaSetCreateError
  Fleet Flux Workloads It Set Raised`
  .trim()
  .split(/\s+/);

/** They are Flux's own, which a record passes on. */
const PASSED_ON = ['RetriesExceeded', 'UpgradeFailed', 'ValuesError', 'BuildFailed'];

const files = ['src', 'adapters']
  .flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`),
  )
  .filter((file) => file.endsWith('.ts') && !WITHOUT_REASONS.test(file));
const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const wordsIn = (some) =>
  new Set(some.flatMap((file) => read(file).match(/(?<=')(?:[A-Z][a-z]+)+(?=')/g) ?? []));
const inCode = wordsIn(files.filter((file) => !OF_THE_AUDIT.test(file)));
const page = read('docs/reasons.md') + read('docs/findings.md');

test("the page gives each of the controller's reasons as it is declared", () => {
  const rows = read('docs/reasons.md').replaceAll(/ +/g, ' ').split('\n');
  const wanted = Object.entries<any>(DECLARED_REASONS).map(
    ([reason, { meaning, remedy }]) => `| \`${reason}\` | ${[meaning, remedy].filter(Boolean).join(' ')} |`,
  );
  expect(wanted.filter((row) => !rows.includes(row))).toEqual([]);
});

test('the controller writes no reason that is not declared', () => {
  const core = wordsIn(
    files.filter((file) => /^src\/(plan|rollout|controller|scheduler|cache)\//.test(file)),
  );
  // The outcomes are those of the adapters' contract, and a verdict of the verifier is no reason of ours.
  const words = [...OTHER_WORDS, 'Deployed', 'Unchanged', 'Applied', 'Stale'];
  expect([...core].filter((word) => !words.includes(word))).toEqual([]);
});

test('the page has every reason of the adapters and the commands', () => {
  expect([...inCode]).toEqual(expect.arrayContaining(['NotRestarted', 'SiblingHeld']));
  expect([...inCode].filter((word) => !OTHER_WORDS.includes(word) && !page.includes(`\`${word}\``))).toEqual(
    [],
  );
});

test('the page has no reason that is gone', () => {
  const known = new Set([...wordsIn(files), ...Object.keys(DECLARED_REASONS)]);
  const named = read('docs/reasons.md').match(/(?<=`)(?:[A-Z][a-z]+){2,}(?=`)/g)!;
  expect(named.filter((word) => !known.has(word) && !PASSED_ON.includes(word))).toEqual([]);
});
