import type { Presence } from '../inspect/presence.ts';
import type { Status } from '../query/status.ts';
import { countLine, ownerLines } from './owners.ts';
import { progressLines, warningLines } from './rollouts.ts';
import { section, sentence, type Titles, wrapped } from './text.ts';

/** `ifEmpty` stands in for a table without rows. */
export function statusLines({ report, all }: Status, titles: Titles, ifEmpty: string): string[] {
  return [
    ...(report.owners.length > 0 ? ownerLines(report.owners) : [ifEmpty]),
    ...report.rollouts.flatMap((rollout) => progressLines(rollout, titles)),
    ...warningLines(report.warnings, titles),
    ...section(
      'Not covered',
      report.gaps.flatMap((gap) => [sentence(gap), ...wrapped(gap.owners.map(titles), '  ')]),
    ),
    ...(all.length > 0 ? ['', countLine(all)] : []),
  ];
}

/** What to say first when the controller is known not to run, since no row means much without one. */
export function absenceLines({ state, note }: Presence): string[] {
  const text = {
    Stopped: `${note} Changes are neither noticed nor delivered, and the rows below are only what it last recorded.`,
    NotInstalled: `No controller is running. To see whether anything is stale, use "audit". ${note}`,
    Running: undefined,
    Unknown: undefined,
  }[state];
  return text ? [text, ''] : [];
}
