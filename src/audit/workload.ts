// The second half of an audit: the verdict on one workload, from its pods.
import { LRUCache } from 'lru-cache';
import { consumes, isBinary } from '../api/digest.ts';
import { sourceKey } from '../api/keys.ts';
import type { StoredReference } from '../api/resync.ts';
import { changesIn } from '../api/timeline.ts';
import type { OwnerType } from '../cache/objects.ts';
import { judgeReading, PODS_NEWER, type Reading } from '../verify/container.ts';
import { type Finding, FINDINGS, unknown, worstOf } from '../verify/finding.ts';
import {
  hasLiterals,
  isMadeFrom,
  type Pod,
  shortHash,
  templateOf,
  type Use,
  type WorkloadObject,
} from '../verify/pod.ts';
import type { Reader, SourceObject } from '../verify/reader.ts';
import {
  type Content,
  contentOf,
  differingKeys,
  keyOf,
  type Rendering,
  renderingOf,
  timelineOfRevisions,
} from '../verify/rendering.ts';
import { SECOND, showsRevert, timelineOfRecord, writtenBefore } from '../verify/timeline.ts';
import { createdAt } from '../kube/managed-fields.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { type Owner, titleOf } from '../inspect/owner.ts';
import { placeKey, type Renderer, type SourceLink } from './chain.ts';
import type { Workload } from './pods.ts';

/** Helm keeps 10 by default, Flux 5 and Fleet 2. */
const MOST_REVISIONS = 10;
const HISTORIES_KEPT = 64;
/** Between the tool's clock and the API server's. */
const CLOCK_SKEW = SECOND;

const NO_PODS: Finding = {
  verdict: 'Current',
  reason: FINDINGS.noPods,
  message: 'None of its containers runs.',
};

export interface Subject {
  workload: Workload;
  reader: Reader;
  owner?: Owner;
  type?: OwnerType;
  renderer?: Renderer;
  /** What its annotations name and its pods do not mount. They may read that through the API. */
  declared: Use[];
  /** Undefined for a source that the audit is not about. */
  sourceOf(use: Use): SourceLink | undefined;
  /** The pods of its namespace that read anything in the chain. */
  neighbours: Pod[];
}

export class WorkloadAuditor {
  /** What the records keep of each source, by `placeKey`. */
  readonly #recorded: Map<string, StoredReference[]>;
  readonly #histories = new LRUCache<Renderer, Promise<Rendering[]>>({ max: HISTORIES_KEPT });

  constructor(recorded: Map<string, StoredReference[]>) {
    this.#recorded = recorded;
  }

  async judge(subject: Subject): Promise<Finding> {
    const { pods } = subject.workload;
    const findings = [await this.#judgeTemplate(subject)];
    const renderers = new Set([subject.renderer]);
    const containers = pods.flatMap((pod) => pod.started.map((container) => ({ pod, container })));
    for (const { pod, container } of containers) {
      for (const use of container.done ? container.uses : [...container.uses, ...subject.declared]) {
        const source = subject.sourceOf(use);
        if (source) findings.push(await this.#judgeUse(subject, source, { pod, container, use }));
        renderers.add(source?.renderer);
      }
    }
    const runs = pods.some(({ started }) => started.length > 0);
    const behind = [...renderers].find((renderer) => renderer && renderer.link.finding.verdict !== 'Current');
    if (behind && runs) {
      const message = `It runs on what ${titleOf(behind.link, behind.link.knownAs)} has deployed, which is ${behind.link.finding.verdict}.`;
      findings.unshift(unknown(FINDINGS.ownerNotCurrent, message, 'Put that right first.'));
    }
    const worst = worstOf(findings) ?? PODS_NEWER;
    return worst.verdict === 'Current' && !runs ? NO_PODS : worst;
  }

  async #judgeUse(
    subject: Subject,
    source: SourceLink,
    { pod, container, use }: Pick<Reading, 'container' | 'use'> & { pod: Pod },
  ): Promise<Finding> {
    const object = await subject.reader.source(source);
    const recorded = (this.#recorded.get(placeKey(source)) ?? []).flatMap(
      (stored) => timelineOfRecord(stored, object) ?? [],
    );
    // Nothing shows that it ever existed.
    if (!object && use.optional && !source.named && recorded.length === 0) return PODS_NEWER;
    const edit = object && editOf(source, object, use);
    if (edit) return edit;
    const reading: Reading = {
      pod,
      container,
      use,
      source: sourceKey(source),
      object,
      recorded,
      nodeHadEarlier: mayNodeServeEarlier(subject, source, object, pod),
    };
    const byTime = judgeReading({
      ...reading,
      followsContent: object && wasRolledFor(subject, source, object, pod),
    });
    const { renderer } = source;
    if (!object || !renderer?.release || (byTime.verdict === 'Current' && !object.immutable)) return byTime;

    const history = await this.#historyOf(renderer, subject.reader);
    const live = contentOf(source.kind, object);
    return judgeReading({
      ...reading,
      revisions: timelineOfRevisions(history, sourceKey(source), live, writtenBefore(object)),
      followsContent:
        byTime.verdict === 'Current' ||
        (subject.renderer === renderer &&
          followsContent(history, keyOf(subject.workload), source, use, pod, live)),
      reverted: renderer.link.owner?.record?.status.references.some(showsRevert),
    });
  }

  /** A chart can write a value into the template itself, and then only the template tells. */
  async #judgeTemplate(subject: Subject): Promise<Finding> {
    const { workload, renderer, reader } = subject;
    if (!renderer) return PODS_NEWER;
    const key = keyOf(workload);
    const wanted = renderer.release?.rendering.objects.get(key)?.template;
    const odd = workload.pods.filter((pod) => !wanted || !hasLiterals(pod, wanted));
    if (odd.length === 0) return PODS_NEWER;
    for (const { revision, objects } of wanted ? (await this.#historyOf(renderer, reader)).slice(1) : []) {
      const earlier = objects.get(key)?.template;
      // One that only lacks what the latest adds is as well explained by a webhook that removes it.
      const old =
        earlier && wanted && !hasLiterals(wanted, earlier) && odd.find((pod) => hasLiterals(pod, earlier));
      if (!old) continue;
      const message = `Pod ${old.name} has the variables, arguments or sources of Helm revision ${revision}, and not those of the latest.`;
      return {
        verdict: 'Stale',
        reason: FINDINGS.oldTemplate,
        message,
        remedy: 'Let its rollout end, or deploy the release again if it was rolled back.',
      };
    }
    return judgeRollout(subject, wanted);
  }

  /** Newest first. They are read only where times do not settle the matter. */
  #historyOf(renderer: Renderer, reader: Reader): Promise<Rendering[]> {
    const history = this.#histories.get(renderer) ?? readHistory(renderer, reader);
    this.#histories.set(renderer, history);
    return history;
  }
}

/** A kubelet keeps an immutable source for as long as any of its pods uses it. */
function mayNodeServeEarlier(
  subject: Subject,
  source: SourceLink,
  object: SourceObject | undefined,
  pod: Pod,
): boolean {
  const born = (object?.immutable && createdAt(object.metadata)) || -Infinity;
  return (
    born > 0 &&
    subject.neighbours.some(
      (other) =>
        other.node === pod.node &&
        other.createdAt < born &&
        other.started.some(
          ({ startedAt, uses }) => startedAt < born && uses.some((each) => subject.sourceOf(each) === source),
        ),
    )
  );
}

/** For pods that have none of the templates that its release is known to have rendered. */
async function judgeRollout(
  { workload, reader, type }: Subject,
  wanted: ReturnType<typeof templateOf> | undefined,
): Promise<Finding> {
  const api = type?.informer.api;
  const object = api && (await reader.get<WorkloadObject>(api, workload.namespace, workload.name));
  if (object && wanted && !hasLiterals(templateOf(object.spec?.template ?? {}), wanted))
    return unknown(
      FINDINGS.edited,
      'Its template is not the one that its release rendered.',
      'Deploy the release again.',
    );
  if (object && type.kind.isRolledOut?.(object)) return PODS_NEWER;
  return unknown(
    FINDINGS.rolloutUnderWay,
    'Not all of its pods are shown to have its latest template.',
    'Let its rollout end.',
  );
}

async function readHistory({ release }: Renderer, reader: Reader): Promise<Rendering[]> {
  if (!release) return [];
  const history = [release.rendering];
  for (
    let revision = release.rendering.revision - 1;
    revision > 0 && history.length < MOST_REVISIONS;
    revision--
  ) {
    const earlier = await reader.release(release, revision);
    if (!earlier) break;
    history.push(renderingOf(earlier));
  }
  return history;
}

function editOf(source: SourceLink, object: SourceObject, use: Use): Finding | undefined {
  const release = source.renderer?.release;
  if (!release) return undefined;
  const rendered = release.rendering.objects.get(sourceKey(source))?.content;
  if (!rendered)
    return unknown(
      FINDINGS.releaseUnreadable,
      `The manifest of ${sourceKey(source)} cannot be read with certainty.`,
    );
  const live = contentOf(source.kind, object);
  // Charts leave keys empty for a controller to fill.
  const isEdited = (key: string) =>
    ![undefined, shortHash('')].includes(rendered.get(key)) && consumes(use, key, isBinary(object, key));
  if (!differingKeys(rendered, live).some(isEdited)) return undefined;
  return unknown(
    FINDINGS.edited,
    `${sourceKey(source)} does not hold what its release rendered.`,
    'Deploy the release again.',
  );
}

/** Our own rollout came after the write that the record has seen, be it in the same second. */
function wasRolledFor({ owner }: Subject, source: SourceLink, object: SourceObject, pod: Pod): boolean {
  const { phase, lastResync, references = [] } = owner?.record?.status ?? {};
  const { resourceVersion } = object.metadata;
  const writtenAt = writtenBefore(object) - SECOND;
  const isLastChange = (stored: StoredReference) =>
    sourceKey(stored) === sourceKey(source) &&
    stored.resourceVersion === resourceVersion &&
    !stored.ignored &&
    (changesIn(stored)?.[0]?.at ?? -Infinity) >= writtenAt;
  return (
    phase === 'Current' &&
    lastResync?.reason === 'Deployed' &&
    references.some(isLastChange) &&
    pod.createdAt >= writtenAt &&
    compareVersions(pod.resourceVersion, resourceVersion) > 0
  );
}

/** Helm applies sources before workloads, so a template that came with the content, or after it, proves the order. */
function followsContent(
  history: Rendering[],
  workload: string,
  source: SourceLink,
  use: Use,
  pod: Pod,
  live: Content,
): boolean {
  const hasContent = ({ objects }: Rendering) => {
    const content = objects.get(sourceKey(source))?.content;
    return content !== undefined && !differingKeys(content, live).some((key) => consumes(use, key, false));
  };
  const madePod = ({ objects }: Rendering) => {
    const template = objects.get(workload)?.template;
    return template !== undefined && isMadeFrom(pod, template);
  };
  const other = history.findIndex((revision) => !hasContent(revision));
  const [same, earlier] = other < 0 ? [history, []] : [history.slice(0, other), history.slice(other)];
  const first = same.at(-1);
  if (!first || (earlier.length === 0 && first.revision > 1)) return false;
  return (
    pod.createdAt + SECOND > first.deployedAt - CLOCK_SKEW && same.some(madePod) && !earlier.some(madePod)
  );
}
