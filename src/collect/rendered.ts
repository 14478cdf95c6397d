// Whatever an owner renders is followed by the same rules as anything else.
import type { KubeObject } from '../adapter.ts';
import { ownerKey, sourceKey } from '../api/keys.ts';
import { type Edge, type GraphNode, idOf } from '../graph/model.ts';
import { judgeApplied } from '../verify/applied.ts';
import { FINDINGS, unknown } from '../verify/finding.ts';
import { isSource, type ObjectName } from '../verify/rendering.ts';
import type { Cluster } from './cluster.ts';
import type { RenderedName, Renderer, Visit } from './owner-visit.ts';
import type { FoundOwner } from './owners.ts';
import type { Walk } from './walk.ts';

const NOT_FOLLOWED = unknown(
  FINDINGS.notFollowed,
  'Its release has given it a new value, and nothing shows where its operator has copied the old one.',
  'Search for the old value with --old-value.',
);

const MOVED = unknown(
  FINDINGS.keepsChanging,
  'It changed while what it renders was being read.',
  'Try again.',
);

interface Step {
  walk: Walk;
  target: Cluster;
  renderer: Renderer;
  how: Omit<Edge, 'from' | 'to'>;
}

export async function followRendered(
  walk: Walk,
  node: GraphNode,
  found: FoundOwner,
  visit: Visit,
): Promise<void> {
  const { finding, release, applier, target, objects, knownBy = 'manifest', changedSources = [] } = visit;
  for (const source of found.references.filter((each) => changedSources.includes(sourceKey(each))))
    walk.estate.addSource(await walk.estate.reach(found.sourcesIn, found.home), source).hasChanged = true;
  if (!target || walk.estate.leavesOut(target.ref)) return;
  const step = {
    walk,
    target,
    renderer: { node, finding, release, applier },
    how: { type: 'renders', knownBy },
  } as const;
  const isRead = (object: RenderedName) => {
    const id = idOf({ ...object, group: groupOf(walk.estate, object), cluster: target.ref });
    // A release's sources are compared with its manifest.
    return id !== node.id && walk.estate.graph.nodes.has(id) && !(release && isSource(object));
  };
  if (visit.hasMoved && objects.some(isRead)) walk.estate.report(node, MOVED);
  await Promise.all(objects.map((object) => follow(step, object)));
}

/** A plugin's evidence may leave the group out. */
function groupOf({ inspector }: Walk['estate'], { group, kind }: RenderedName): string {
  const kinds = inspector.adapters.flatMap(({ owners, producers = [] }) => [...owners, ...producers]);
  return group ?? kinds.find((each) => each.kind === kind)?.group ?? (kind.endsWith('Job') ? 'batch' : '');
}

async function follow(step: Step, rendered: RenderedName): Promise<void> {
  const { walk, target, renderer, how } = step;
  const { estate, indexes } = walk;
  const { kind, namespace, name, finding, former } = rendered;
  const object = { group: groupOf(estate, rendered), kind, namespace, name };
  if (isSource(object)) {
    if (former && !finding) return;
    const entry = Object.assign(walk.source(target, object), { renderer });
    estate.graph.link(renderer.node, entry.node, how);
    estate.report(entry.node, finding);
    const { applier } = renderer;
    if (!applier) return;
    return estate.spawn(entry.node, async () => {
      const live = await target.source(object);
      estate.report(entry.node, live && judgeApplied(live, applier));
    });
  }
  // A manifest gives the release's namespace to objects that have none.
  const either = <T>(find: (id: ObjectName) => T | undefined) =>
    find(object) ?? find({ ...object, namespace: '' });
  const [owners, producers] = await Promise.all([indexes.owners(target), indexes.producers(target)]);
  const [owner, producer] = [either((id) => owners.get(id)), either((id) => producers.get(id))];
  if (owner) return followOwner(step, owner);
  if (producer) return estate.graph.link(renderer.node, walk.producer(producer), how);
  const made =
    target.ref || !isRelated(step, object)
      ? []
      : owners.all.filter((each) => each.owner?.related.has(ownerKey(object)));
  if (made.length > 0) return followOrigin(step, object, made);

  estate.objects.set(idOf({ ...object, cluster: target.ref }), {
    cluster: target,
    name: object,
    renderer,
    former,
    isSearched: walk.options.byValue,
  });
  if (!rendered.carriesChange || walk.options.byValue || isKnown(step, object)) return;
  const node = estate.graph.add({ ...object, cluster: target.ref }, 'object');
  estate.graph.link(renderer.node, node, how);
  estate.report(node, NOT_FOLLOWED);
}

function isRelated({ walk }: Step, { group, kind }: ObjectName): boolean {
  const related = walk.estate.inspector.adapters.flatMap((adapter) => adapter.related ?? []);
  return related.some((each) => each.group === group && each.kind === kind);
}

function isKnown({ walk }: Step, { group, kind }: ObjectName): boolean {
  const kinds = walk.estate.inspector.adapters.flatMap(({ owners, producers = [] }) => [
    ...owners,
    ...producers,
  ]);
  return kinds.some((each) => each.group === group && each.kind === kind);
}

function followOwner({ walk, renderer, how }: Step, found: FoundOwner): void {
  const { estate } = walk;
  const { node, visit } = walk.owner(found);
  // Flux's own Kustomization applies itself.
  if (node === renderer.node) return;
  estate.graph.link(renderer.node, node, how);
  estate.spawn(node, async () => {
    const { unapplied, applied } = await visit;
    if (unapplied)
      estate.report(
        node,
        unknown(FINDINGS.deployUnderWay, unapplied, 'Wait for that, or correct what keeps it.'),
      );
    estate.report(node, applied && renderer.applier && judgeApplied(applied, renderer.applier));
  });
}

/** Such as a Fleet Bundle, whose inline values reach the owners that are made from it. */
function followOrigin({ walk, target, renderer, how }: Step, object: ObjectName, made: FoundOwner[]): void {
  const { estate } = walk;
  const node = estate.graph.add(object, 'object');
  estate.graph.link(renderer.node, node, how);
  for (const found of made.filter(({ sourcesIn }) => !estate.leavesOut(sourcesIn)))
    estate.graph.link(node, walk.owner(found).node, { type: 'renders', knownBy: 'mark' });
  estate.spawn(node, async () => {
    type Observed = KubeObject & { status?: { observedGeneration?: number } };
    const api = await target.connection.locate(object);
    const live = api && (await target.reader.get<Observed>(api, object.namespace, object.name));
    if ((live?.status?.observedGeneration ?? Infinity) < (live?.metadata.generation ?? 0))
      estate.report(
        node,
        unknown(FINDINGS.deployUnderWay, 'Its tool has not seen its latest spec.', 'Wait for that.'),
      );
  });
}
