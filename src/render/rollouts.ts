import { abridged } from '../runtime/abridged.ts';
import type { RolloutPlan } from '../query/rollout-plan.ts';
import { MEMBER_STATES, type RolloutProgress } from '../query/rollout-progress.ts';
import type { RolloutWarning } from '../query/rollout-warnings.ts';
import { section, sentence, table, type Titles, wrapped } from './text.ts';

function lengthOf(seconds: number): string | undefined {
  if (seconds === 0) return undefined;
  if (seconds % 3600 === 0) return `${seconds / 3600}h`;
  return seconds % 60 === 0 ? `${seconds / 60}m` : `${seconds}s`;
}

function windowLine({ open, openUntil, opensAt }: NonNullable<RolloutPlan['window']>): string {
  if (open) return `A window is open${openUntil ? `, at least until ${openUntil}` : ''}.`;
  return opensAt ? `The next window opens at ${opensAt}.` : 'No window is open, and none was found ahead.';
}

export function planLines({ policy, approval, window, waves }: RolloutPlan, titles: Titles): string[] {
  const rows = waves.map(({ wave, atOnce, soakSeconds, owners }) => [
    String(wave),
    String(atOnce ?? 'all'),
    lengthOf(soakSeconds),
    owners.length > 0 ? abridged(owners.map(titles)) : '(none)',
  ]);
  return section(`Under policy ${policy}`, [
    ...table(['WAVE', 'AT ONCE', 'SOAK', 'OWNERS'], rows),
    ...(approval ? ['Each change needs an approval.'] : []),
    ...(window ? [windowLine(window)] : []),
  ]);
}

export function progressLines({ policy, source, reason, waves }: RolloutProgress, titles: Titles): string[] {
  const rows = waves.map((wave) => [
    String(wave.wave),
    ...MEMBER_STATES.map((state) => String(wave[state].length)),
    wave.skipped
      ? '(skipped: nothing in it reads this source)'
      : abridged([...wave.failed, ...wave.underWay, ...wave.soaking].map(titles)),
  ]);
  const header = ['WAVE', 'WAITING', 'UNDER WAY', 'SOAKING', 'DONE', 'FAILED', 'UNCHANGED', 'AT PRESENT'];
  return section(
    `Rollout of ${source} under policy ${policy}${reason ? ` (${reason})` : ''}`,
    table(header, rows),
  );
}

export function warningLines(warnings: RolloutWarning[], titles: Titles): string[] {
  return section(
    'Warnings',
    warnings.flatMap((warning) => [sentence(warning), ...wrapped(warning.owners.map(titles), '  ')]),
  );
}

/** One line, for following it. */
export function rolloutLine({ policy, source, reason, waves }: RolloutProgress): string {
  const current = waves.find(
    ({ waiting, underWay, soaking }) => waiting.length + underWay.length + soaking.length > 0,
  );
  const count = (states: readonly (typeof MEMBER_STATES)[number][]) =>
    waves.flatMap((wave) => states.flatMap((state) => wave[state])).length;
  const total = count(MEMBER_STATES) - count(['unchanged']);
  const where = current ? `, wave ${current.wave}` : '';
  return `${source} under policy ${policy}${where}: ${count(['done', 'soaking'])} of ${total} deployed${reason ? ` (${reason})` : ''}`;
}
