// One self-contained page, to attach to a ticket. Load this with import(): it brings the layout library.
import { createHash } from 'node:crypto';
import type { AuditReport } from '../../audit/report.ts';
import type { RotationReport, RotationResult } from '../../ops/rotate/report.ts';
import type { GraphReport } from '../../query/graph.ts';
import { blockerSections } from './blockers.ts';
import {
  badge,
  type Chain,
  chainOfAudit,
  chainOfGraph,
  groupsOf,
  rankOf,
  type Tone,
  TONES,
} from './chain.ts';
import { type Content, counted, markup } from './markup.ts';
import { chainSection } from './picture.ts';
import { planSection } from './plan.ts';
import { STYLE } from './style.ts';
import { ClusterLists, tableSection } from './table.ts';
import { durationOf, timelineSection, utc } from './timeline.ts';

/** What a command was asked about, and when. */
export interface Occasion {
  subject: string;
  at: string;
}

interface Headline {
  tone: Tone;
  text: string;
}

interface Page {
  title: string;
  when: string;
  headline: Headline;
  sentences: string[];
  chain: Chain;
  stateHeading: string;
  meaningOfDashes: string;
  blockers?: AuditReport['conclusion']['blockers'];
  /** Of a rotation. */
  steps?: Content;
  notes: string[];
}

const RESULTS: Record<RotationResult, Headline> = {
  revocable: { tone: 'good', text: 'The old credential can be revoked' },
  failed: { tone: 'bad', text: 'The rotation failed: do not revoke' },
  unchanged: { tone: 'unsure', text: 'Nothing changed: do not revoke' },
  unproven: { tone: 'unsure', text: 'The rotation is not proven: do not revoke' },
  interrupted: { tone: 'unsure', text: 'The rotation was interrupted: do not revoke' },
  planned: { tone: 'busy', text: 'A dry run: nothing was changed' },
};

export function rotationPage(rotation: RotationReport): string {
  const { result, summary, source, startedAt, endedAt, audit } = rotation;
  return pageOf({
    ...partsOfAudit(audit),
    title: `Rotation of ${source}`,
    when: `${utc(startedAt)}, for ${durationOf(startedAt, endedAt)}`,
    headline: RESULTS[result],
    sentences: [summary],
    steps: result === 'planned' ? planSection(rotation.plan) : timelineSection(rotation),
  });
}

export function auditPage(report: AuditReport, { subject, at }: Occasion, complaint?: string): string {
  return pageOf({
    ...partsOfAudit(report),
    title: `Audit of ${subject}`,
    when: utc(at),
    headline: headlineOfAudit(report),
    sentences: [...report.conclusions, ...(complaint ? [`The wait ended: ${complaint}.`] : [])],
  });
}

export function graphPage(report: GraphReport, { subject, at }: Occasion, notes: string[]): string {
  const count = (...types: string[]) => report.nodes.filter(({ type }) => types.includes(type)).length;
  const text = `${counted(count('source'), 'source')} and ${counted(count('owner', 'workload', 'object'), 'reader')}`;
  return pageOf({
    title: `Graph of ${subject}`,
    when: utc(at),
    headline: { tone: 'plain', text },
    sentences: [
      "This shows which releases and workloads read which Secrets and ConfigMaps. A phase is that of the controller's record. Only an audit shows whether an old credential can be revoked.",
    ],
    chain: chainOfGraph(report),
    stateHeading: 'Phase',
    meaningOfDashes: 'A change triggers nothing along a dashed one.',
    notes,
  });
}

function partsOfAudit(report: AuditReport) {
  const { conclusion, notes } = report;
  return {
    chain: chainOfAudit(report),
    stateHeading: 'Verdict',
    meaningOfDashes: 'A dashed one leads to a copy that was found by its value.',
    blockers: conclusion.blockers,
    notes,
  };
}

/** It claims no more than the conclusion does. Green is not for an audit of a source that allows no revocation. */
function headlineOfAudit({ conclusion: { verdict, mayRevoke }, conclusions, owners }: AuditReport): Headline {
  const ofSources = conclusions.length > 0;
  if (verdict === 'Stale')
    return { tone: 'bad', text: ofSources ? 'Stale: do not revoke yet' : 'Something runs on old content' };
  if (verdict === 'Unknown')
    return { tone: 'unsure', text: ofSources ? 'Unknown: do not revoke yet' : 'Something cannot be shown' };
  if (ofSources && !mayRevoke) return { tone: 'unsure', text: 'Current, but that proves no rotation' };
  if (owners.length === 0)
    return { tone: 'plain', text: 'Found nothing that is deployed from a Secret or ConfigMap' };
  return { tone: 'good', text: 'Everything that was found is Current' };
}

function pageOf({ title, when, headline, sentences, chain, notes, ...page }: Page): string {
  const styleHash = createHash('sha256').update(STYLE.text).digest('base64');
  const lists = new ClusterLists();
  const blockers = blockerSections(page.blockers ?? [], chain, lists);
  const judged = chain.nodes.filter(({ state }) => state).sort((a, b) => rankOf(a) - rankOf(b));
  const counts = groupsOf(judged, ({ state }) => state).map((group) => {
    const state = group[0]?.state ?? '';
    return badge(state, `${group.length} ${state}`);
  });
  const sections = [
    blockers.first,
    chainSection(chain, page.meaningOfDashes),
    page.steps,
    tableSection(chain.nodes, page.stateHeading, lists),
    blockers.others,
    lists.section(),
  ];
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${STYLE}</style>
</head>
<body>
<header>
<p><b>${title}</b><span class="soft">${when}</span></p>
<div class="conclusion ${headline.tone}">${headline.tone !== 'plain' && markup`<i aria-hidden="true">${TONES[headline.tone]}</i>`}<div>
<h1>${headline.text}</h1>
${sentences.map((sentence) => markup`<p>${sentence}</p>`)}
${notes.map((note) => markup`<p class="soft">Note: ${note}</p>`)}
${counts.length > 0 && markup`<p class="counts">${counts}</p>`}
</div></div>
</header>
<main>${sections.map((section) => section && markup`\n${section}`)}
</main>
<footer>Written by gitops-resync. It holds names and times, and no value of a Secret.</footer>
</body>
</html>
`.text;
}
