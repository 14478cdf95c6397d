// What a dry run found to do.
import type { PlanItem, RotationPlan } from '../../ops/rotate/report.ts';
import { type Content, type Markup, markup } from './markup.ts';

export function planSection({ syncs, redeploys, restarts, manual, warnings }: RotationPlan): Markup | false {
  const titles = (items: PlanItem[]) =>
    items.map(({ title, wave }) => `${title}${wave ? ` (wave ${wave})` : ''}`);
  const lists: Record<string, Content[]> = {
    'Needs a person': manual.map(({ title, message }) => markup`<b>${title}</b> ${message}`),
    'Would sync, in this order': titles(syncs),
    'Would be redeployed by the controller': titles(redeploys),
    'Would restart, unless a deploy does': titles(restarts),
    Warnings: warnings.map(
      ({ reason, message, owners }) =>
        markup`<b>${reason}</b> ${message} <span class="soft">${owners.join(', ')}</span>`,
    ),
  };
  const parts = Object.entries(lists)
    .filter(([, items]) => items.length > 0)
    .map(
      ([heading, items]) =>
        markup`<h3>${heading}</h3><ul>${items.map((item) => markup`<li>${item}</li>`)}</ul>`,
    );
  return parts.length > 0 && markup`<section id="plan"><h2>Plan</h2>${parts}</section>`;
}
