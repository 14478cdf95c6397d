import { markup } from './markup.ts';

/** Paper is white whatever the screen is, so the dark colours are for screens alone. */
export const STYLE = markup`
:root {
  color-scheme: light;
  --page: #f5f6f8; --card: #fff; --text: #1b2029; --soft: #586273; --rule: #dde1e8; --line: #8791a1; --link: #1c57c4;
  --good: #16733c; --good-fill: #eaf7ee; --bad: #bd2029; --bad-fill: #fdeeee;
  --unsure: #875700; --unsure-fill: #fff5db; --busy: #1c57c4; --busy-fill: #ebf2ff;
  --mono: ui-monospace, Menlo, Consolas, 'Liberation Mono', monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    color-scheme: dark;
    --page: #0f1218; --card: #181c25; --text: #e7eaf0; --soft: #a3adbd; --rule: #2c3340; --line: #758094; --link: #8ab4ff;
    --good: #5fd08a; --good-fill: #13291e; --bad: #ff8d8d; --bad-fill: #361a1e;
    --unsure: #efbf55; --unsure-fill: #312711; --busy: #8ab4ff; --busy-fill: #17243d;
  }
}
.good { --tone: var(--good); --fill: var(--good-fill) }
.bad { --tone: var(--bad); --fill: var(--bad-fill) }
.unsure { --tone: var(--unsure); --fill: var(--unsure-fill) }
.busy { --tone: var(--busy); --fill: var(--busy-fill) }
.plain { --tone: var(--line); --fill: var(--card) }

* { box-sizing: border-box; margin: 0; print-color-adjust: exact }
body {
  max-width: 1216px; margin: auto; padding: 24px; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, 'Segoe UI', 'Liberation Sans', sans-serif; overflow-wrap: anywhere;
}
a { color: var(--link) }
code { font: 600 0.93em var(--mono) }
.soft, footer { color: var(--soft); font-weight: 400 }
footer { margin-top: 16px; font-size: 13px }
header > p { display: flex; flex-wrap: wrap; gap: 0 24px; justify-content: space-between; margin-bottom: 12px }
section { margin-top: 16px; padding: 18px 22px; background: var(--card); border: 1px solid var(--rule); border-radius: 12px }
h2 { margin-bottom: 10px; font-size: 17px; break-after: avoid }
h3 { font-size: 15px; break-after: avoid }
h3 .soft { margin-left: 6px; font-size: 13px }

i { display: inline-grid; flex: none; place-items: center; border-radius: 50%; background: var(--tone); color: var(--card); font: 700 11px/1 sans-serif }
.badge { display: inline-flex; gap: 6px; align-items: center; color: var(--tone); font-size: 14px; font-weight: 600; white-space: nowrap }
.badge i { width: 18px; height: 18px }
.conclusion { display: flex; gap: 18px; padding: 22px; background: var(--fill); border: 1px solid var(--tone); border-radius: 12px }
.conclusion > i { width: 44px; height: 44px; font-size: 24px }
.conclusion h1 { font-size: 26px; line-height: 44px }
.conclusion p { margin-top: 6px }
.counts, .legend { display: flex; flex-wrap: wrap; gap: 2px 18px; align-items: center }
.conclusion .counts { margin-top: 12px }
.legend { color: var(--soft); font-size: 13px; break-after: avoid }

.blockers, .events { padding: 0; list-style: none }
.blockers li { display: grid; grid-template-columns: 120px 1fr; align-items: baseline; padding: 10px 0; border-top: 1px solid var(--rule); break-inside: avoid }
.remedy { margin-top: 4px; padding-left: 10px; border-left: 3px solid var(--line) }

figure { margin-top: 12px; overflow-x: auto; break-inside: avoid }
figure + figure { padding-top: 12px; border-top: 1px solid var(--rule) }
figure > svg { display: block; max-width: 100%; height: auto }
figure > .wide { min-width: 700px }
marker { fill: var(--line) }
.arrow { fill: none; stroke: var(--line); stroke-width: 1.4 }
.dashed { stroke-dasharray: 5 4 }
.dotted { stroke-dasharray: 0.1 5; stroke-linecap: round; stroke-width: 2.2 }
.box rect { fill: var(--fill); stroke: var(--tone); stroke-width: 1.2 }
.box.named rect { stroke: var(--text); stroke-width: 2 }
.box circle { fill: var(--tone); stroke: var(--card); stroke-width: 2 }
.box text { fill: var(--soft); font: 11px var(--mono) }
.box .name { fill: var(--text); font-size: 13px; font-weight: 700 }
.box .state { fill: var(--tone); font-weight: 700 }
.box .sign { fill: var(--card); font: 700 12px sans-serif; text-anchor: middle }

.lanes { display: grid; grid-template-columns: 96px 1fr; align-items: center; margin: 0 6px 12px 0; break-inside: avoid }
.lanes svg { width: 100%; height: 18px; overflow: visible; fill: var(--link) }
.lanes line { stroke: var(--link); stroke-width: 3 }
.lanes .track { stroke: var(--rule); stroke-width: 1 }
.lanes p { display: flex; justify-content: space-between; font-size: 13px }
.step { font-size: 14px; font-weight: 600 }
.events li { display: grid; grid-template-columns: 80px 120px 96px 1fr; padding: 4px 0; border-top: 1px solid var(--rule); font-size: 14px; font-variant-numeric: tabular-nums; break-inside: avoid }
summary { padding: 6px 0; color: var(--link); cursor: pointer }

#plan ul { margin-bottom: 10px }

.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 14px }
th { color: var(--soft); font-size: 13px; text-align: left; white-space: nowrap }
th, td { padding: 6px 16px 6px 0; vertical-align: baseline }
td { border-top: 1px solid var(--rule) }
td:first-child { width: 108px }
td:nth-child(n + 2) { min-width: 130px }
td code { display: block; min-width: 170px }
tr { break-inside: avoid }
.names { margin-bottom: 10px; color: var(--soft); font: 12px/1.6 var(--mono) }

@media screen and (max-width: 640px) {
  body { padding: 12px }
  section, .conclusion { padding: 14px }
  .conclusion h1 { font-size: 20px; line-height: 1.3 }
  .blockers li { display: block }
  .events li { grid-template-columns: 80px 120px 1fr }
  .events li > :last-child { grid-column: 1 / -1 }
}
@page { margin: 14mm }
@media print {
  body { max-width: none; padding: 0; background: none; zoom: 0.8 }
  section { padding: 0; border: 0 }
  figure, .scroll { overflow: visible }
  figure > svg, figure > .wide { min-width: 0; max-height: 280mm }
}
`;
