// Gathers what each producer must have taken up, and has it judged.
import type { Estate } from '../collect/estate.ts';
import type { FoundProducer } from '../collect/producers.ts';
import { type GraphNode, titleOfNode } from '../graph/model.ts';
import { compareVersions } from '../kube/resource-version.ts';
import { once } from '../runtime/remembered.ts';
import { asFinding, type Finding } from '../verify/finding.ts';
import { judgeProducer, type Since, type Upstream } from '../verify/producer.ts';
import { agree, type Fields, fieldsOf, sharedEntries, signatureOf } from './provider-fields.ts';

export interface ProducerOptions {
  since?: Since;
  /** The IDs of the producers that this process has had sync after that. */
  proven?: ReadonlySet<string>;
}

interface Dated {
  node: GraphNode;
  producer: FoundProducer;
  fields: Fields;
  /** What it writes or pushes, and the second in which that was last written. */
  title: string;
  changedAt: number | undefined;
}

export async function judgeProducers(
  estate: Estate,
  options: ProducerOptions,
): Promise<Map<string, Finding>> {
  const found = [...estate.producers].filter(([, { production }]) => !production.provisions);
  const fields = await fieldsOf(found.map(([, producer]) => producer));
  const findings = new Map<string, Finding>();
  const dated = await Promise.all(
    found.map(async ([id, producer]): Promise<Dated[]> => {
      const node = estate.graph.nodes.get(id) as GraphNode;
      try {
        const neighbours = producer.production.pushes ? inputsOf(estate, node) : outputsOf(estate, node);
        const [latest] = (await datesOf(estate, neighbours)).sort((a, b) => b.changedAt - a.changedAt);
        return [
          {
            node,
            producer,
            fields: fields.get(producer) as Fields,
            title: latest?.title ?? '',
            changedAt: latest?.changedAt,
          },
        ];
      } catch (error) {
        findings.set(id, asFinding(error));
        return [];
      }
    }),
  );
  const peers = peersByKey(dated.flat());
  for (const own of dated.flat()) {
    const { node, producer, changedAt } = own;
    const { production, credentialKeys } = producer;
    const others = new Set(keysOf(own).flatMap((key) => [...(peers.get(key)?.values() ?? [])]));
    const related = [...others].filter(
      (other) => other.producer !== producer && sharedEntries(own.fields, other.fields).length > 0,
    );
    const inputs = await datesOf(estate, inputsOf(estate, node), producer).catch(() => [
      { title: 'its input', changedAt: Infinity },
    ]);
    // What a reader at the other end holds has been pushed.
    const hasArrived =
      production.pushes &&
      related.some((other) => !other.producer.production.pushes && agree(own.fields, other.fields));
    const upstreams: Upstream[] = [
      ...inputs.map((input): Upstream => ({ type: 'input', ...input, agrees: hasArrived || undefined })),
      ...(production.pushes ? [] : related.flatMap((other) => upstreamOf(own, other))),
    ];
    const finding = judgeProducer({
      ...{ production, upstreams, now: estate.inspector.clock.now() },
      wroteAt: production.pushes ? undefined : changedAt,
      pinned: [...credentialKeys].some(({ pinned }) => pinned),
      since: credentialKeys.size > 0 ? options.since : undefined,
      proven: options.proven?.has(node.id),
      howToSync: producer.kind.force && !production.generates ? howToSync(node) : undefined,
    });
    findings.set(node.id, finding);
  }
  return findings;
}

function howToSync({ kind, namespace, name, cluster }: GraphNode): string {
  const target = cluster ? 'SOURCE' : `${kind.toLowerCase()}/${name} -n ${namespace}`;
  return `Wait for its next sync, or have it sync now with "gitops-resync rotate ${target}".`;
}

function inputsOf({ graph }: Estate, { id }: GraphNode): string[] {
  return graph.edgesTo(id).flatMap(({ type, from }) => (type === 'reads' ? from : []));
}

function outputsOf({ graph }: Estate, { id }: GraphNode): string[] {
  return graph.edgesFrom(id).flatMap(({ type, to }) => (type === 'writes' ? to : []));
}

/** `reader` is a producer that has these sources as its inputs. */
async function datesOf(
  { sources }: Estate,
  ids: string[],
  reader?: FoundProducer,
): Promise<{ title: string; changedAt: number }[]> {
  const dates = ids
    .flatMap((id) => sources.get(id) ?? [])
    .map(async ({ node, cluster, source }) => {
      const live = await cluster.source(source);
      if (!live) return [];
      // It was written after the reader last was. Only a dated write of another manager's shows that no key changed.
      const isLater = reader && compareVersions(live.resourceVersion, reader.resource.resourceVersion) > 0;
      const { at = -Infinity, dataWrittenAt = Infinity } = live;
      const isUndated = isLater && !(at > dataWrittenAt && at >= (reader.production.syncedAt ?? Infinity));
      return {
        title: titleOfNode(node),
        changedAt: isUndated ? Infinity : (live.dataWrittenAt ?? live.createdAt),
      };
    });
  return (await Promise.all(dates)).flat();
}

function keysOf({ fields }: Dated): string[] {
  return fields.entries.flatMap(({ provider, key }) =>
    key === undefined ? [provider] : [`${provider} ${key}`, `${provider} `],
  );
}

/** Of those that are alike, only the one that was written last matters to the others. That keeps 500 of them linear. */
function peersByKey(all: Dated[]): Map<string, Map<string, Dated>> {
  const peers = new Map<string, Map<string, Dated>>();
  for (const each of all.toSorted((a, b) => (a.changedAt ?? 0) - (b.changedAt ?? 0))) {
    const { production, credentialKeys } = each.producer;
    if (each.changedAt === undefined || [...credentialKeys].some(({ pinned }) => pinned)) continue;
    const signature = `${production.pushes ? each.node.id : ''}${signatureOf(each.fields)}`;
    for (const { provider, key = '' } of each.fields.entries)
      for (const id of [provider, `${provider} ${key}`])
        once(peers, id, () => new Map()).set(signature, each);
  }
  return peers;
}

function upstreamOf(own: Dated, { producer, title, changedAt = Infinity, fields }: Dated): Upstream[] {
  const { pushes, syncedAt = Infinity } = producer.production;
  // A PushSecret that sends back what this one has written is no news to it.
  if (pushes && title === own.title) return [];
  const agrees = agree(own.fields, fields);
  return [{ type: pushes ? 'input' : 'sibling', title, changedAt, agrees, pushedAt: pushes && syncedAt }];
}
