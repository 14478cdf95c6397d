// A rotation's steps in time: a lane for each step, and then every event.
import type { RotationEvent, RotationReport } from '../../ops/rotate/report.ts';
import { groupsOf } from './chain.ts';
import { counted, type Markup, markup } from './markup.ts';

/** Of a longer list, the middle is shown only on request. */
const AT_EACH_END = 15;

export function durationOf(from: string, to: string): string {
  const tenths = Math.max(0, Math.round((Date.parse(to) - Date.parse(from)) / 100));
  if (tenths < 600) return `${(tenths / 10).toFixed(1)} s`;
  const seconds = Math.round(tenths / 10);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function utc(time: string): string {
  return `${new Date(time).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

export function timelineSection({ startedAt, endedAt, events }: RotationReport): Markup | false {
  const start = Date.parse(startedAt);
  const length = Math.max(1, Date.parse(endedAt) - start);
  const place = ({ at }: RotationEvent) => `${(((Date.parse(at) - start) / length) * 100).toFixed(1)}%`;
  const lanes = groupsOf(events, ({ step }) => step).map((lane) => {
    const places = [...new Set(lane.map(place))];
    const dots = places.map((x) => markup`<circle cx="${x}" cy="9" r="4.5"/>`);
    return markup`<span class="step">${lane[0]?.step}</span><svg aria-hidden="true"><line class="track" x2="100%" y1="9" y2="9"/><line x1="${places[0]}" x2="${places.at(-1)}" y1="9" y2="9"/>${dots}</svg>`;
  });
  const list = (some: RotationEvent[]) =>
    markup`<ol class="events">${some.map(
      ({ at, step, message }) =>
        markup`\n<li><time datetime="${at}">${utc(at).slice(11, 19)}</time><span class="soft">+${durationOf(startedAt, at)}</span><span class="step">${step}</span><span>${message}</span></li>`,
    )}</ol>`;
  const middle = events.slice(AT_EACH_END, -AT_EACH_END);
  const lists =
    middle.length > AT_EACH_END
      ? markup`${list(events.slice(0, AT_EACH_END))}<details><summary>${counted(middle.length, 'more event')}</summary>${list(middle)}</details>${list(events.slice(-AT_EACH_END))}`
      : list(events);
  return (
    events.length > 0 &&
    markup`<section id="timeline"><h2>Timeline</h2><div class="lanes">${lanes}<span></span><p class="soft"><span>${utc(startedAt)}</span><span>+${durationOf(startedAt, endedAt)}</span></p></div>${lists}</section>`
  );
}
