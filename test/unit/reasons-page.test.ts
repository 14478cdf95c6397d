import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cluster/binaries.ts';

/** These hold no reason, and many other CamelCase words. */
const WITHOUT_REASONS = /^src\/(cli|kube|notify|manager|helm)\/|^src\/api\/crd\.ts/;
/** The audit's reasons have a page of their own. */
const OF_THE_AUDIT =
  /^src\/(verify|audit|graph|search|ops|render)\/|^adapters\/(external-secrets|producers|copiers)/;

/** Every other CamelCase word in quotes counts as a reason, so that a new one cannot be overlooked. */
const OTHER_WORDS = `
  AppProject Application ApplicationSet Bundle BundleDeployment Cluster ClusterGroup ConfigMap CronJob DaemonSet
  Deployment DeploymentConfig GitRepo HelmOp HelmRelease Job Kustomization Namespace Pod ReplicaSet Resync Rollout Secret
  SecretProviderClass SecretProviderClassPodStatus StatefulSet
  Current Pending Resyncing Blocked Failed Unknown True False Normal Warning In NotIn Exists DoesNotExist Apply
  Namespaced Change Failure Halt Trigger Repair Approval Asked Running Stopped NotInstalled Complete Rolling
  Tracked Changed WriteNotSeen Missing NotInRecord NotTracked
  Ready Installed Monitored GitPolling Stalled Reconciling ReconciliationSucceeded Progressing
  Healthy Synced OutOfSync Succeeded Error Plugin ErrorOccurred Verified
  NewReplicaSetCreated FoundNewReplicaSet ReplicaSetCreateError
  Fleet Flux Workloads It Set Raised`
  .trim()
  .split(/\s+/);

/** They are Flux's own, which a record passes on. */
const PASSED_ON = ['RetriesExceeded', 'UpgradeFailed', 'ValuesError', 'BuildFailed', 'ImmutableSource'];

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

test('the page has every reason', () => {
  expect([...inCode]).toEqual(expect.arrayContaining(['SourceMissing', 'SiblingHeld']));
  expect([...inCode].filter((word) => !OTHER_WORDS.includes(word) && !page.includes(`\`${word}\``))).toEqual(
    [],
  );
});

test('the page has no reason that is gone', () => {
  const known = wordsIn(files);
  const named = read('docs/reasons.md').match(/(?<=`)(?:[A-Z][a-z]+){2,}(?=`)/g)!;
  expect(named.filter((word) => !known.has(word) && !PASSED_ON.includes(word))).toEqual([]);
});
