// A value can be written into a pod's spec itself, and then only the template that the pod was made from tells.
import { type Finding, FINDINGS, stale, unknown } from './finding.ts';
import { hasLiterals, isMadeFrom, type Pod, type Template } from './pod.ts';

export interface TemplateEvidence {
  /** The template that the workload has now. Absent for a bare pod, and where it cannot be read. */
  wanted: Template | undefined;
  /** Something in the graph has made its template, so an earlier one has what that was given earlier. */
  isRendered: boolean;
  /** What each Helm revision has rendered for it, newest first. */
  rendered: { revision: number; template: Template | undefined }[];
  /** Its status says that no other pods are left. */
  rolledOut: boolean;
}

/** What a pod was made from. A ReplicaSet that is about to make one counts as well. */
export interface Made {
  title: string;
  pod?: Pick<Pod, 'terminating'> & Template;
  /** Unlike the pod, it has nothing that admission has added. */
  revision?: Template;
}

/** Whether the live template is what its release has rendered. */
export function judgeLiveTemplate({ wanted, rendered }: TemplateEvidence): Finding | undefined {
  const latest = rendered[0]?.template;
  if (!wanted || !latest || hasLiterals(wanted, latest)) return undefined;
  const revision = revisionOf(wanted, rendered);
  const remedy = 'Deploy the release again.';
  return revision === undefined
    ? unknown(FINDINGS.edited, 'Its template is not the one that its release rendered.', remedy)
    : stale(
        FINDINGS.oldTemplate,
        `Its template is that of Helm revision ${revision}, and not of the latest.`,
        remedy,
      );
}

export function judgeMade({ title, pod, revision }: Made, evidence: TemplateEvidence): Finding | undefined {
  const { isRendered, rendered, rolledOut } = evidence;
  const wanted = evidence.wanted ?? rendered[0]?.template;
  const made = revision ?? pod;
  if (!wanted || !made) return undefined;
  const hasSameLiterals =
    hasLiterals(made, wanted) && (!revision || !evidence.wanted || hasLiterals(wanted, revision));
  // An annotation can carry a credential too.
  if (hasSameLiterals && (!isRendered || isMadeFrom(made, wanted))) return undefined;
  const proof = hasSameLiterals ? undefined : originOf(made, rendered, Boolean(revision) && isRendered);
  if (proof)
    return stale(
      FINDINGS.oldTemplate,
      `${title} has the variables, arguments or sources of ${proof}, and not those of the latest.`,
    );
  // With nothing else to go by, what a webhook has changed looks the same as an earlier template.
  if (!revision && rolledOut && !pod?.terminating) return undefined;
  return unknown(FINDINGS.rolloutUnderWay, `${title} is not shown to have its latest template.`);
}

function originOf(
  made: Template,
  rendered: TemplateEvidence['rendered'],
  isExact: boolean,
): string | undefined {
  const revision = revisionOf(made, rendered);
  if (revision !== undefined) return `Helm revision ${revision}`;
  return isExact ? 'an earlier template' : undefined;
}

function revisionOf(made: Template, [latest, ...earlier]: TemplateEvidence['rendered']): number | undefined {
  // One that only lacks what the latest adds is as well explained by a webhook that removes it.
  const fits = ({ template }: (typeof earlier)[number]) =>
    template && latest?.template && !hasLiterals(latest.template, template) && hasLiterals(made, template);
  return earlier.find(fits)?.revision;
}
