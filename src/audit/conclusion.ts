// What an audit adds up to. The text, the JSON, the exit code and the end of a wait all come from here.
import type { Omission } from '../collect/estate.ts';
import type { Graph } from '../graph/graph.ts';
import { type GraphNode, titleOfNode } from '../graph/model.ts';
import { abridged } from '../runtime/abridged.ts';
import { type Finding, FINDINGS, stale, unknown, type Verdict, worstOf } from '../verify/finding.ts';
import { SECOND } from '../verify/last-write.ts';
import { shortTime, type Since } from '../verify/producer.ts';

const EXIT_CODES = { Current: 0, Stale: 2, Unknown: 4 } as const;

/** What is known of a named source. */
export interface RootFacts {
  id: string;
  /** The nodes that have its credential, or are made from one that has. */
  members: string[];
  /** The second in which its content changed or, if that is not shown, in which it was last written. */
  writtenAt?: number;
  /** Earlier content of it has been seen. */
  changed?: boolean;
  /** Its content is one that it had before, so the user's "old" may be the present one. */
  wentBack?: boolean;
  /** The key to which its last change has moved a value that it replaced. */
  keptIn?: string;
  /** Nothing rules out a write that left no time, up to this one. Absent if its own time holds. */
  mayBeWrittenUntil?: number;
  /** It has been written since it was created. */
  wasRewritten?: boolean;
  /** The oldest of its producers' last syncs. Absent if it comes from no provider. */
  providerAskedAt?: number;
}

export interface Facts {
  graph: Graph;
  findings: ReadonlyMap<string, Finding>;
  omissions: Omission[];
  roots: RootFacts[];
  since?: Since;
  /** The old value has been searched for. */
  searched: boolean;
  /** Signs that the new value is bad: the nodes of a halted rollout, and workloads whose new pods are not ready. */
  halted: string[];
  unready: string[];
  /** For each producer, when it will sync by itself. Absent where that is not known. */
  dueAt: ReadonlyMap<string, number | undefined>;
}

export interface Blocker extends Finding {
  /** Absent for what was not looked at. */
  node?: string;
  title: string;
  /** Nothing will lift it before this time, unless a person acts. */
  notBefore?: number;
}

export interface Conclusion {
  verdict: Verdict;
  exitCode: (typeof EXIT_CODES)[Verdict];
  /** True only if it is shown for every named source. */
  mayRevoke: boolean;
  /** One for each named source. */
  sentences: string[];
  /** Those that are Stale first. */
  blockers: Blocker[];
}

export function conclude(facts: Facts): Conclusion {
  const { graph, findings, omissions, roots, dueAt } = facts;
  const warning = warningOf(facts);
  const blockerOf = (id: string, { redeploys, isPassing, ...finding }: Finding): Blocker => ({
    ...finding,
    node: id,
    title: titleOfNode(graph.nodes.get(id) as GraphNode),
    // More new pods would spread a bad value, and take the place of the only ones that work.
    remedy: warning && redeploys ? `${warning} Leave this as it is until that is settled.` : finding.remedy,
    notBefore: dueAt.get(id),
  });
  const all: Blocker[] = [
    ...[...findings]
      .filter(([, { verdict }]) => verdict !== 'Current')
      .map(([id, finding]) => blockerOf(id, finding)),
    ...roots.flatMap((root) => doubtsAbout(root, facts).map((finding) => blockerOf(root.id, finding))),
    ...omissions
      .filter(({ blocking }) => blocking)
      .map(({ what, remedy }) => ({
        title: what,
        ...unknown(FINDINGS.notLookedAt, 'It was not looked at.', remedy),
      })),
  ];
  // Sorted, since the graph is in the order in which the API servers answered.
  const blockers = all.toSorted(
    (a, b) => Number(b.verdict === 'Stale') - Number(a.verdict === 'Stale') || a.title.localeCompare(b.title),
  );
  const verdict = worstOf(blockers)?.verdict ?? 'Current';
  const said = roots.map((root) => {
    const members = new Set(root.members);
    return sentenceOn(
      root,
      blockers.filter(({ node }) => !node || members.has(node)),
      facts,
      warning,
    );
  });
  return {
    verdict,
    exitCode: EXIT_CODES[verdict],
    mayRevoke: verdict === 'Current' && said.length > 0 && said.every(({ mayRevoke }) => mayRevoke),
    sentences: said.map(({ text }) => text),
    blockers,
  };
}

/** The blockers that a wait until `deadline` cannot outlast. */
export function outlasting({ blockers }: Conclusion, deadline: number): Blocker[] {
  return blockers.filter(
    ({ notBefore }) => notBefore !== undefined && (notBefore > deadline || notBefore === Infinity),
  );
}

function warningOf({ graph, halted, unready, roots }: Facts): string | undefined {
  const isNew = roots.length === 0 || roots.some(({ changed, wasRewritten }) => changed || wasRewritten);
  const titles = (ids: string[]) =>
    abridged(
      ids.map((id) => titleOfNode(graph.nodes.get(id) as GraphNode)),
      3,
    );
  if (halted.length > 0) return `The new value may be bad: its rollout has halted before ${titles(halted)}.`;
  return isNew && unready.length > 0
    ? `The new value may be bad: the new pods of ${titles(unready)} are not ready.`
    : undefined;
}

function doubtsAbout(
  { members, writtenAt = Infinity, mayBeWrittenUntil = -Infinity, id, keptIn }: RootFacts,
  { graph, since, findings, searched, omissions }: Facts,
): Finding[] {
  if (keptIn !== undefined && findings.get(id)?.verdict !== 'Stale') {
    const remedy = 'Remove that key once nothing needs it.';
    return [stale(FINDINGS.holdsOldValue, `Its key "${keptIn}" has the value that was replaced.`, remedy)];
  }
  const isReader = (member: string) =>
    !/^(source|producer|provider-key)$/.test(graph.nodes.get(member)?.role ?? '') ||
    graph.edgesFrom(member).some(({ type }) => type === 'pushes');
  // What could not be read may read it, and is a blocker of its own.
  const isIncomplete =
    omissions.some(({ blocking }) => blocking) || findings.get(id)?.reason === FINDINGS.notRead;
  if (!members.some(isReader) && !isIncomplete) {
    const message = 'Nothing was found that reads it, so nothing shows who has its content.';
    return [unknown(FINDINGS.nothingReads, message, 'Check the name and the namespace.')];
  }
  const isBlocked = members.some(
    (member) =>
      graph.nodes.get(member)?.role === 'producer' &&
      findings.get(member)?.verdict !== 'Current' &&
      findings.has(member),
  );
  // A search has shown whether it still has the old value.
  if (
    !since?.isStated ||
    isBlocked ||
    searched ||
    Math.max(writtenAt + SECOND, mayBeWrittenUntil) > since.time
  )
    return [];
  const message = `Its content has not changed since ${shortTime(since.time)}, so it may still be the old one.`;
  return [
    unknown(
      FINDINGS.notChanged,
      message,
      'Check that the right entry was changed, and that --since is no later than that change.',
    ),
  ];
}

function sentenceOn(root: RootFacts, blockers: Blocker[], facts: Facts, warning: string | undefined) {
  const { writtenAt, changed, wasRewritten, providerAskedAt } = root;
  const name = titleOfNode(facts.graph.nodes.get(root.id) as GraphNode);
  const dates = [
    writtenAt !== undefined &&
      `${changed ? 'its content last changed' : 'it was last written'} at ${shortTime(writtenAt)}`,
    providerAskedAt !== undefined &&
      (Number.isFinite(providerAskedAt)
        ? `the provider was last asked at ${shortTime(providerAskedAt)}`
        : 'nothing shows when the provider was last asked'),
  ]
    .filter(Boolean)
    .join(', and ');
  const when = dates && `${dates.charAt(0).toUpperCase()}${dates.slice(1)}.`;
  const say = (mayRevoke: boolean, ...parts: (string | false | undefined)[]) => ({
    mayRevoke,
    text: parts.filter(Boolean).join(' '),
  });
  if (blockers.length > 0) return say(false, refusalOf(name, blockers), when, warning);

  const shown = facts.searched
    ? `Everything that holds ${name} runs on its present content, and nothing in use has the old value.`
    : `Everything that is linked to ${name} runs on its present content.`;
  if (warning) return say(false, shown, when, warning);
  // With the old value gone from every Secret, no producer can be behind.
  if (providerAskedAt !== undefined && !facts.since && !facts.searched)
    return say(
      false,
      shown,
      when,
      'If the provider has changed since, that has yet to arrive: say when with --since.',
    );
  if (root.wentBack && !facts.searched)
    return say(false, shown, when, 'That change has brought back content which it had before.');
  if (!changed && !(facts.searched && wasRewritten))
    return say(
      false,
      shown,
      when,
      'Nothing shows that its content has changed, so this is no proof of a rotation.',
    );
  return facts.searched
    ? say(true, shown, when, 'The old credential can be revoked.')
    : say(
        true,
        shown,
        when,
        'Unless there is a copy that nothing names, which --old-value would find, the old content can be revoked.',
      );
}

function refusalOf(name: string, blockers: Blocker[]): string {
  const titles = (among: Blocker[]) => abridged([...new Set(among.map(({ title }) => title))], 3);
  const [holders, seen] = [
    blockers.filter(({ verdict }) => verdict === 'Stale'),
    blockers.filter(({ node }) => node),
  ];
  if (holders.length > 0)
    return `Do not revoke the old content of ${name} yet: it is still held by ${titles(holders)}.`;
  if (seen.some(({ reason }) => reason === FINDINGS.nothingReads))
    return `Nothing was found that reads ${name}, so nothing is shown of its old content.`;
  if (seen.length > 0)
    return `Do not revoke the old content of ${name} yet: it may still be held by ${titles(seen)}.`;
  return `Do not revoke the old content of ${name} yet: this audit did not look at ${titles(blockers)}.`;
}
