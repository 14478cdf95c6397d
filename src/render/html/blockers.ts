// What stands against an all-clear, and what to do about it.
import type { AuditReport } from '../../audit/report.ts';
import { badge, type Chain, type ChainNode, groupsOf } from './chain.ts';
import { type Content, counted, type Markup, markup } from './markup.ts';
import { type ClusterLists, exampleOf, nameOf } from './table.ts';

/** More would push the picture out of sight. The others follow the table. */
const MOST_AT_TOP = 6;

type Blocker = AuditReport['conclusion']['blockers'][number];

export function blockerSections(
  blockers: Blocker[],
  chain: Chain,
  lists: ClusterLists,
): { first: Content; others: Content } {
  const nodes = new Map(chain.nodes.map((node) => [node.id, node]));
  const items = groupsOf(blockers, ({ node = '', title, verdict, reason }) => {
    const found = nodes.get(node);
    return [verdict, reason, found ? [found.kind, nameOf(found), !found.cluster] : title];
  }).map((group) =>
    itemOf(
      group,
      group.flatMap(({ node = '' }) => nodes.get(node) ?? []),
      lists,
    ),
  );
  const others = items.splice(MOST_AT_TOP);
  const link =
    others.length > 0 &&
    markup`<p><a href="#more-blockers">${counted(others.length, 'more blocker')}, after the table</a></p>`;
  return {
    first:
      items.length > 0 &&
      markup`<section id="blockers"><h2>Blockers</h2><ul class="blockers">${items}</ul>${link}</section>`,
    others:
      others.length > 0 &&
      markup`<section id="more-blockers"><h2>More blockers</h2><ul class="blockers">${others}</ul></section>`,
  };
}

/** A blocker's `paths` are left out: key names can be secret, and a page is passed on to others. */
function itemOf(group: Blocker[], nodes: ChainNode[], lists: ClusterLists): Markup {
  const [{ verdict, reason, title, message, remedy }] = group as [Blocker];
  const [node] = nodes;
  const subject = node
    ? markup`${node.kind} <code>${nameOf(node)}</code>${node.cluster && markup` on ${lists.refer(nodes)}`}`
    : `Not looked at: ${title}`;
  const texts = group.map((each) => `${each.message} ${each.remedy}`);
  return markup`
<li>${badge(verdict)}<div><h3>${subject} <span class="soft">${reason}</span></h3>${node && markup`<p>${exampleOf(node.cluster, texts)}${message}</p>`}${remedy && markup`<p class="remedy">${remedy}</p>`}</div></li>`;
}
