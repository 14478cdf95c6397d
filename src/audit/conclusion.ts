// What an audit adds up to.
import { sourceKey } from '../api/keys.ts';
import { abridged } from '../runtime/abridged.ts';
import type { Inspector } from '../inspect/inspector.ts';
import { labelOf, titleOf } from '../inspect/owner.ts';
import type { Audit, Root } from './audit.ts';
import type { Link, Placed, SourceLink } from './chain.ts';

export function titleOfLink(link: Placed & Pick<Link, 'knownAs'>): string {
  return link.cluster ? `${labelOf(link)} on cluster ${link.cluster.name}` : titleOf(link, link.knownAs);
}

/** Why readers may be missing from the audit altogether. */
export function blindSpotsOf({ cache, guessedNamespaces }: Inspector): string[] {
  const types = cache.ownerClusters
    .flatMap(({ objects }) => objects.ownerTypes)
    .filter(({ kind }) => !kind.isRolledOut);
  const unlisted = types.filter(({ informer }) => informer.problem).map(({ kind }) => kind.kind);
  const anywhere = types
    .filter(({ kind, informer }) => guessedNamespaces && kind.crossNamespace && informer.api)
    .map(({ kind }) => kind.kind);
  return [
    ...(unlisted.length > 0 ? [`${unlisted.join(', ')} cannot be listed`] : []),
    ...(anywhere.length > 0
      ? [
          `a ${anywhere.join(' or ')} in another namespace may read from here (--namespaces says that none does)`,
        ]
      : []),
  ];
}

/** Everything below a source, with the namespaces whose pods could not be listed. */
function linksBelow({ sources }: Root, { links }: Audit): Link[] {
  const seen = new Set<SourceLink | Link>(sources);
  for (const node of seen) for (const next of 'readers' in node ? node.readers : node.renders) seen.add(next);
  return links.filter((link) => seen.has(link) || link.kind === 'Namespace');
}

/** One sentence: whether anything may still hold the old content, and what to do. */
export function conclusionOn(root: Root, audit: Audit, blindSpots: string[], program: string): string {
  const [source] = root.sources;
  const name = source ? sourceKey(source) : '';
  const below = linksBelow(root, audit);
  const having = (verdict: string) => below.filter(({ finding }) => finding.verdict === verdict);
  const [stale, doubtful] = [having('Stale'), having('Unknown')];
  const titles = (links: Link[]) => abridged(links.map(titleOfLink), 3);
  if (stale.length > 0) {
    const isRelease = ({ finding }: Link) => finding.paths !== undefined;
    const steps = [
      ...(stale.some(isRelease) ? [`resync the stale releases ("${program} trigger --stale")`] : []),
      ...(stale.every(isRelease) ? [] : ['restart the stale workloads']),
    ];
    return `Do not revoke the old content of ${name} yet, because ${titles(stale)} may still hold it: ${steps.join(', ')}, and audit again.`;
  }
  if (doubtful.length > 0)
    return `The old content of ${name} may still be held by ${titles(doubtful)}: follow the remedies above, and audit again before you revoke it.`;
  if (blindSpots.length > 0)
    return `The old content of ${name} may still be held by something that was not seen, because ${blindSpots.join(', and ')}: audit with more rights before you revoke it.`;
  if (root.differing.length > 0)
    return `Everything runs on its own copy of ${name}, but ${abridged(root.differing.map(titleOfLink), 3)} has other content: check that it has been rotated before you revoke the old one.`;
  if (below.length === 0)
    return `No release or pod reads ${name}, so none holds its old content: check the name and the namespace before you revoke it.`;
  return `No release or pod that reads ${name} still holds its old content, so that can be revoked.`;
}
