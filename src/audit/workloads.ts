// The verdict on one workload, from the pods that exist.
import type { FoundWorkload } from '../collect/workloads.ts';
import { titleOfNode } from '../graph/model.ts';
import { judgeApplied } from '../verify/applied.ts';
import { PODS_NEWER } from '../verify/container.ts';
import { current, type Finding, FINDINGS, unknown, worstOf } from '../verify/finding.ts';
import { hasRestarts, isMadeFrom, type Pod } from '../verify/pod.ts';
import { keyOf } from '../verify/rendering.ts';
import { judgeLiveTemplate, judgeMade, type TemplateEvidence } from '../verify/template.ts';
import type { Readings } from './readings.ts';

const NO_PODS = current(FINDINGS.noPods, 'None of its containers runs.');
const READS_AT_USE = current(
  FINDINGS.readAtUse,
  'The Secret that it names is read at each pull of an image.',
);
/** A new pod of the same template would not have these findings. */
const CURED_BY_RESTART: string[] = [FINDINGS.podsOlder, FINDINGS.mayReread, FINDINGS.olderThanWrite];

export interface PodCounts {
  /** Not shown to have the present content. */
  old: number;
  new: number;
  /** New, or yet to start, and not ready. */
  notReady: number;
}

export interface JudgedWorkload {
  workload: FoundWorkload;
  finding: Finding;
  pods: PodCounts;
  /** What will replace its old pods. */
  next?: 'restart' | 'rollout' | 'end' | 'person';
  /** Its new pods have failed for good. */
  failing: boolean;
}

/** `findings` are those on what comes before the workloads. */
export async function judgeWorkload(
  workload: FoundWorkload,
  readings: Readings,
  findings: ReadonlyMap<string, Finding>,
): Promise<JudgedWorkload> {
  const { pods, live, node } = workload;
  const evidence = templateEvidenceOf(workload);
  const judged = await Promise.all(
    pods.map(async ({ pod, revision }) => {
      const byTemplate = judgeMade({ title: `Pod ${pod.name}`, pod, revision: revision?.template }, evidence);
      const all = [byTemplate ?? PODS_NEWER, ...(await judgeContainers(workload, pod, readings))];
      return { pod, made: revision?.template ?? pod, finding: worstOf(all) ?? PODS_NEWER };
    }),
  );
  const old = judged.filter(({ finding }) => finding.verdict !== 'Current');
  const next = old.length > 0 ? nextFor(workload, old) : undefined;
  const ofPods = worstOf(old.map(({ finding }) => finding));
  const runs = pods.some(({ pod }) => pod.started.length > 0);
  const against = [
    runs && doubtAboutOrigin(workload, findings),
    ofPods &&
      (ofPods.remedy ? ofPods : { ...ofPods, remedy: remedyFor(workload, next), redeploys: next !== 'end' }),
    ...judgeTemplates(workload, evidence),
  ].filter((finding) => typeof finding === 'object');

  const fresh = judged.filter(({ pod, finding }) => finding.verdict === 'Current' && !pod.terminating);
  // A Job's pod has no traffic to be ready for.
  const unready = node.kind === 'Job' ? [] : fresh.filter(({ pod }) => !pod.ready);
  const onlyPulls =
    runs && pods.every(({ pod }) => pod.uses.every((use) => use.via === 'pull' || !workload.sourceOf(use)));
  const idle = onlyPulls && !workload.reached && workload.declared.length + workload.claims.length === 0;
  return {
    workload,
    finding: worstOf(against) ?? (!runs ? NO_PODS : idle ? READS_AT_USE : PODS_NEWER),
    pods: { old: old.length, new: fresh.length - unready.length, notReady: unready.length },
    next,
    failing: unready.some(({ pod }) => pod.crashing) || (unready.length > 0 && (live?.stalled ?? false)),
  };
}

async function judgeContainers(workload: FoundWorkload, pod: Pod, readings: Readings): Promise<Finding[]> {
  const mounts = [
    ...pod.uses.filter(({ via }) => via === 'mount'),
    ...workload.claims.filter(({ name }) => pod.claims.includes(name)).map(({ use }) => use),
  ];
  const findings = [];
  for (const container of pod.waiting) {
    for (const use of container.uses) {
      const entry = workload.sourceOf(use);
      if (entry) findings.push(await readings.judgeWaiting({ workload, pod, container, use, entry }));
    }
  }
  for (const container of pod.started) {
    for (const use of container.done
      ? container.uses
      : [...container.uses, ...workload.declared, ...mounts]) {
      const entry = workload.sourceOf(use);
      if (entry) findings.push(await readings.judge({ workload, pod, container, use, entry }));
    }
  }
  return findings;
}

function templateEvidenceOf({ holder, live, reached }: FoundWorkload): TemplateEvidence {
  const revisions = reached?.renderer?.release?.revisions ?? [];
  const key = reached ? keyOf(reached.name) : '';
  return {
    wanted: holder?.template,
    isRendered: reached !== undefined,
    rendered: revisions.map(({ revision, objects }) => ({ revision, template: objects.get(key)?.template })),
    rolledOut: live?.rolledOut ?? false,
  };
}

/** What can make old pods, though none may run at this moment. */
function judgeTemplates(workload: FoundWorkload, evidence: TemplateEvidence): (Finding | undefined)[] {
  const { live, holder, revisions, reached, node, pods } = workload;
  const { renderer, former } = reached ?? {};
  if (former) {
    const message = 'Its release no longer renders it, so it has what an earlier revision was given.';
    return [unknown(FINDINGS.rolloutUnderWay, message, 'Wait for its pods to end, or delete it.')];
  }
  const isIdle = (revision: typeof live) => !pods.some((each) => each.revision === revision);
  const makers = [
    ...revisions.filter(({ replicas }) => replicas),
    ...(node.kind === 'Job' && live ? [live] : []),
  ];
  return [
    judgeLiveTemplate(evidence),
    ...makers.filter(isIdle).map(({ kind, name, template }) => {
      const finding = judgeMade({ title: `${kind} ${name}`, revision: template }, evidence);
      return finding && { ...finding, remedy: remedyFor(workload, kind === 'Job' ? 'end' : 'rollout') };
    }),
    holder && renderer?.applier && judgeApplied(holder, renderer.applier),
    doubtAboutTemplate(workload),
  ];
}

/** For a rendered workload whose template cannot be seen. */
function doubtAboutTemplate({
  node,
  live,
  holder,
  pods,
  contents,
  reached,
}: FoundWorkload): Finding | undefined {
  if (live?.borrows && holder === live) return contents.unlisted.get(live.borrows.kind);
  if (!reached?.renderer) return undefined;
  const rendered = reached.renderer.release?.revisions[0]?.objects.get(keyOf(reached.name));
  if (rendered && !rendered.template)
    return unknown(FINDINGS.releaseUnreadable, 'Its manifest cannot be read with certainty.');
  // A bare pod cannot be changed, so its tool fails or replaces it.
  if (holder || node.kind === 'Pod' || (rendered && pods.length > 0)) return undefined;
  const unlisted = contents.unlisted.get(node.kind);
  if (unlisted) return unlisted;
  if (/^(Deployment|StatefulSet|DaemonSet|Job)$/.test(node.kind))
    return unknown(
      FINDINGS.rolloutUnderWay,
      'It has been deleted, and its pods still run.',
      'Wait for them to end.',
    );
  if (reached.isSearched) return undefined;
  const message = 'Nothing shows which of its pods were made from its latest spec.';
  return unknown(FINDINGS.notFollowed, message, 'Search for the old value with --old-value.');
}

function doubtAboutOrigin(
  workload: FoundWorkload,
  findings: ReadonlyMap<string, Finding>,
): Finding | undefined {
  const entries = workload.pods.flatMap(({ pod }) =>
    pod.started.flatMap(({ uses }) => uses.flatMap((use) => workload.sourceOf(use) ?? [])),
  );
  const renderers = [workload.reached?.renderer, ...entries.map(({ renderer }) => renderer)];
  const behind = renderers.find((renderer) => renderer && renderer.finding.verdict !== 'Current');
  const remedy = 'Put that right first.';
  if (behind) {
    const message = `It runs on what ${titleOfNode(behind.node)} has deployed, which is ${behind.finding.verdict}.`;
    return unknown(FINDINGS.ownerNotCurrent, message, remedy);
  }
  const source = entries.find(({ node }) => (findings.get(node.id)?.verdict ?? 'Current') !== 'Current');
  const finding = source && findings.get(source.node.id);
  if (!source || !finding) return undefined;
  const reason = finding.reason === FINDINGS.edited ? finding.reason : FINDINGS.sourceNotCurrent;
  return unknown(reason, `It reads ${titleOfNode(source.node)}, which is ${finding.verdict}.`, remedy);
}

function nextFor(
  { node, live, holder }: FoundWorkload,
  old: { pod: Pod; made: Parameters<typeof isMadeFrom>[0]; finding: Finding }[],
): JudgedWorkload['next'] {
  const staying = old.filter(({ pod }) => !pod.terminating);
  if (staying.length === 0 || node.kind === 'Job') return 'end';
  const wanted = holder?.template;
  if (!live?.type.ownerKind || !wanted || live.waitsForPerson) return 'person';
  const isLatest = ({ pod, made }: (typeof old)[number]) =>
    isMadeFrom(made, wanted) && hasRestarts(made, wanted) && !(pod.createdAt < live.restartAt);
  const latest = staying.filter(isLatest);
  if (latest.length === 0) return live.stalled ? 'person' : 'rollout';
  return latest.some(({ finding }) => CURED_BY_RESTART.includes(finding.reason)) ? 'restart' : 'person';
}

function remedyFor({ node, live, pods }: FoundWorkload, next: JudgedWorkload['next']): string {
  const { kind, name, namespace, cluster } = node;
  if (kind === 'Job' && !pods.some(({ pod }) => pod.terminating))
    return 'A Job is not restarted. Let it finish, or delete it if it may be cut short.';
  if (next === 'end') return 'Its old pods are terminating. Wait for them to end.';
  if (next === 'rollout') return 'Let its rollout end.';
  if (kind === 'Pod') return 'Nothing restarts a bare pod. Delete it, and create it again.';
  if (live?.waitsForPerson)
    return 'It replaces no pod by itself. Resume it, or delete its old pods one at a time.';
  if (next === 'person' && live?.stalled)
    return 'Its rollout has stopped. Correct what stops it, and let it end.';
  if (next === 'person' || live?.type.ownerKind?.restartField) return 'Replace its old pods.';
  const where = cluster ? ` on cluster ${cluster.name}` : '';
  return `Restart its pods${where}: kubectl rollout restart ${kind.toLowerCase()}/${name} -n ${namespace}`;
}
