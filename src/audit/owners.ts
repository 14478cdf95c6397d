// The first half of an audit: owners that deploy something, and what they have rendered.
import type { EvidenceCluster, Reference, Source } from '../adapter.ts';
import { sourceKey } from '../api/keys.ts';
import { isReported } from '../api/references.ts';
import type { OwnerType } from '../cache/objects.ts';
import { messageOf } from '../runtime/errors.ts';
import { CannotTell, type Finding, FINDINGS, unknown } from '../verify/finding.ts';
import { contentOf, differingKeys, isSourceKind, renderingOf } from '../verify/rendering.ts';
import { type Look, verifyOwner } from '../verify/verifier.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { LenientView } from '../inspect/lenient-view.ts';
import { knownAs, type Owner, referencesOf } from '../inspect/owner.ts';
import { type Chain, type Link, type Placed, placeKey, type Renderer } from './chain.ts';
import type { Clusters } from './clusters.ts';

/** Without a manifest, only these are known to have a template. */
const WORKLOAD_KINDS = /^(Deployment|StatefulSet|DaemonSet|Rollout)$/;

export function typeOf({ ownerCluster, id }: Owner): OwnerType | undefined {
  return ownerCluster.objects.ownerType(id);
}

export function runsPods(owner: Owner): boolean {
  return typeOf(owner)?.kind.isRolledOut !== undefined;
}

/** What it is built from, whether or not it is tracked. Credentials that it only signs in with are left out. */
export function consumedBy(owner: Owner): Reference[] {
  const { description, settings } = owner.tracking ?? {};
  const declared = (settings?.sources ?? []).filter(
    (source) =>
      !description?.references.some((own) => sourceKey(own) === sourceKey(source) && own.key === source.key),
  );
  const all = description
    ? [...description.references, ...declared.map((source) => ({ ...source, declared: true }))]
    : referencesOf(owner).filter((reference) => !isReported(reference));
  return all.filter((reference: Reference) => !reference.passive || reference.format);
}

/** A request that fails ends one verdict, and not the audit. */
export function asFinding(error: unknown): Finding {
  if (error instanceof CannotTell) return error.finding;
  return unknown(FINDINGS.notRead, `It could not be read: ${messageOf(error)}.`, 'Try again.');
}

/** Gives its verdict, and adds what it has rendered to the chain. `sourcesIn` is the cluster that holds its sources. */
export async function auditOwner(
  owner: Owner,
  { inspector, clusters, chain }: { inspector: Inspector; clusters: Clusters; chain: Chain },
): Promise<{ link: Link; sourcesIn?: EvidenceCluster; rendered: Placed[] }> {
  const { finding, evidence, release, description } = await lookAt(owner, inspector, clusters);
  const { kind, namespace, name } = owner.id;
  const link: Link = { kind, namespace, name, owner, knownAs: knownAs(owner), finding, renders: [] };
  const renderer: Renderer = { link };
  let rendered: Placed[] = [];
  if (evidence?.type === 'run') {
    const objects = evidence.objects.filter(
      (each) => isSourceKind(each.kind) || WORKLOAD_KINDS.test(each.kind),
    );
    rendered = objects.map((object) => ({ ...object, cluster: evidence.objectsIn }));
  } else if (evidence?.type === 'helm-release' && release) {
    const rendering = renderingOf(release);
    renderer.release = { namespace: evidence.namespace, name: evidence.name, rendering };
    rendered = [...rendering.objects.values()].map(({ kind, namespace, name }) => ({
      kind,
      namespace,
      name,
      cluster: evidence.releaseIn,
    }));
    if (rendering.unreadable > 0 && finding.verdict === 'Current')
      link.finding = unknown(
        FINDINGS.releaseUnreadable,
        `${finding.message} Part of its manifest cannot be read, so not all that it renders is followed.`,
      );
  }
  for (const object of rendered) {
    if (isSourceKind(object.kind))
      chain.source(object.cluster, { ...object, kind: object.kind }).renderer = renderer;
    else chain.workloads.set(placeKey(object), { ...object, renderer });
  }
  const watched = description?.cluster && { name: description.cluster.name };
  return {
    link,
    rendered,
    sourcesIn:
      evidence?.type === 'helm-release'
        ? evidence.sourcesIn
        : (watched ?? (owner.elsewhere ? { name: owner.elsewhere } : undefined)),
  };
}

async function lookAt(owner: Owner, { cache }: Inspector, clusters: Clusters): Promise<Look> {
  const { id, ownerCluster, record } = owner;
  const type = typeOf(owner);
  if (!type)
    return {
      finding: unknown(
        FINDINGS.notRead,
        'No adapter of this command knows its kind.',
        "Pass the controller's --config.",
      ),
    };
  const view = new LenientView({ objects: ownerCluster.objects, sources: cache.sources });
  const declared = consumedBy(owner).filter((reference) => reference.declared);
  const means = {
    readers: clusters.readersFor(ownerCluster),
    clock: cache.sourceOptions.clock,
    limits: 'command',
  } as const;
  return verifyOwner({ id, type, view, declared, status: record?.status }, means).catch((error: unknown) => ({
    finding: asFinding(error),
  }));
}

/** Whether a source in another place lacks the content of the one here. False if there is none here. */
export async function differsFrom(
  original: Source,
  copy: Source & Pick<Placed, 'cluster'>,
  clusters: Clusters,
): Promise<boolean> {
  const [here, there] = [
    await clusters.local.source(original),
    await (await clusters.of(copy.cluster)).source(copy),
  ];
  if (!here) return false;
  return !there || differingKeys(contentOf(original.kind, here), contentOf(copy.kind, there)).length > 0;
}
