// Every object of the chain, with one row for the same object in several clusters.
import { once } from '../../runtime/remembered.ts';
import { badge, type ChainNode, distinct, groupsOf, podsOf, rankOf } from './chain.ts';
import { acrossClusters } from './fold.ts';
import { type Content, counted, type Markup, markup } from './markup.ts';

const MOST_INLINE = 4;
const ROLES = ['provider-key', 'producer', 'source', 'owner', 'target', 'object', 'workload'];

/** A long list of clusters is written once, at the end of the page, however many rows refer to it. */
export class ClusterLists {
  readonly #lists = new Map<string, { number: number; names: string[] }>();

  refer(nodes: ChainNode[]): Content {
    const names = distinct(nodes.map(({ cluster }) => cluster)).sort();
    if (names.length <= MOST_INLINE) return names.join(', ');
    const { number } = once(this.#lists, JSON.stringify(names), () => ({
      number: this.#lists.size + 1,
      names,
    }));
    return markup`<a href="#clusters-${number}">${counted(names.length, 'cluster')} (list ${number})</a>`;
  }

  section(): Content {
    const all = [...this.#lists.values()];
    const [longest] = all.toSorted((a, b) => b.names.length - a.names.length);
    const lists = all.map(({ number, names }) => {
      const own = new Set(names);
      const missing = longest?.names.filter((name) => !own.has(name)) ?? [];
      const isMostOfLongest =
        missing.length > 0 &&
        missing.length < own.size &&
        missing.length + own.size === longest?.names.length;
      const text = isMostOfLongest
        ? `Those of list ${longest.number}, without ${missing.join(', ')}`
        : names.join(', ');
      return markup`<h3 id="clusters-${number}">List ${number}: ${counted(names.length, 'cluster')}</h3><p class="names">${text}</p>`;
    });
    return lists.length > 0 && markup`<section id="clusters"><h2>Clusters</h2>${lists}</section>`;
  }
}

export function nameOf({ namespace, name }: ChainNode): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Messages name pods and times. Where those of a row differ, the first is given as an example. */
export function exampleOf(cluster: string | undefined, texts: unknown[]): Content {
  return (
    new Set(texts).size > 1 && markup`<span class="soft">For example${cluster && `, on ${cluster}`}:</span> `
  );
}

export function tableSection(nodes: ChainNode[], stateHeading: string, lists: ClusterLists): Markup | false {
  const inClusters = nodes.some(({ cluster }) => cluster);
  const hasFindings = nodes.some(({ reason }) => reason);
  const sorted = nodes.toSorted(
    (a, b) => rankOf(a) - rankOf(b) || ROLES.indexOf(a.role) - ROLES.indexOf(b.role),
  );
  const rows = groupsOf(sorted, acrossClusters).map((group) => {
    const [first] = group as [ChainNode];
    const { state, kind, reason, message, cluster } = first;
    const [pods, messages] = [podsOf(group), group.map((node) => node.message)];
    const cells = [
      state && badge(state),
      markup`<span class="soft">${kind}</span> <code>${nameOf(first)}</code>`,
      ...(inClusters ? [lists.refer(group)] : []),
      ...(hasFindings
        ? [
            markup`<b>${reason}</b> ${exampleOf(cluster, messages)}${message}${pods && markup` <span class="soft">Pods: ${pods}.</span>`}`,
          ]
        : []),
    ];
    return markup`\n<tr>${cells.map((cell) => markup`<td>${cell}</td>`)}</tr>`;
  });
  const headings = [stateHeading, 'Object', inClusters && 'Cluster', hasFindings && 'Finding'];
  return (
    rows.length > 0 &&
    markup`<section id="objects"><h2>Objects</h2><div class="scroll"><table><thead><tr>${headings.map((heading) => heading && markup`<th>${heading}</th>`)}</tr></thead><tbody>${rows}</tbody></table></div></section>`
  );
}
