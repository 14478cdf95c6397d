// Shows a rotation as it goes: a line for each step, and on a terminal a live view below those.
import { styleText } from 'node:util';
import { createLogUpdate } from 'log-update';
import type { AuditReport } from '../audit/report.ts';
import type { RotationEvent } from '../ops/rotate/report.ts';
import { blockingLines, liveTree, type Terminal } from '../render/rotation-live.ts';
import { eventLines } from '../render/rotation.ts';
import { printable } from '../render/text.ts';

import { showProgress } from './output.ts';

const REDRAW = 1000;

/** A terminal that a CI job or `docker run -t` makes up can be of no size. It gets the lines that a pipe gets. */
function canRedraw(): boolean {
  const { isTTY, rows, columns } = process.stderr;
  return isTTY && rows > 0 && columns > 0 && process.env.TERM !== 'dumb';
}

export class RotationView {
  readonly #out: NodeJS.WriteStream;
  readonly #live = canRedraw() ? createLogUpdate(process.stderr) : undefined;
  readonly #timer = setInterval(() => this.#draw(), REDRAW).unref();
  #audit: AuditReport | undefined;
  #doing = '';
  #height = 0;

  constructor(out: NodeJS.WriteStream) {
    this.#out = out;
  }

  tell(event: RotationEvent): void {
    // The live view shows what each object has come to. Output that goes to a file has every event.
    if (!(event.routine && this.#live && this.#out.isTTY)) this.print(eventLines(event, this.#out.columns));
  }

  print(lines: string[]): void {
    if (this.#audit) this.#live?.clear();
    else showProgress('');
    this.#out.write(lines.map((line) => `${printable(line)}\n`).join(''));
    this.#draw();
  }

  /** `doing` stands for the blockers while there are none. */
  show(audit: AuditReport, doing: string): void {
    [this.#audit, this.#doing] = [audit, doing];
    this.#draw();
  }

  /** Leaves the last picture on the screen. */
  close(): void {
    clearInterval(this.#timer);
    if (this.#audit) this.#draw(true);
    this.#live?.done();
    this.#audit = undefined;
  }

  #draw(isLast = false): void {
    if (!this.#audit || !this.#live) return;
    const { stderr } = process;
    const { rows, columns } = stderr;
    const paint: Terminal['paint'] = (colour, text) => styleText(colour, text, { stream: stderr });
    const lines = [
      '',
      ...liveTree(this.#audit, { rows, columns, paint }),
      ...(isLast ? [] : blockingLines(this.#audit, this.#doing, columns)),
    ];
    // The library redraws only the lines that differ, and does not move those below them.
    if (lines.length !== this.#height) this.#live.clear();
    this.#height = lines.length;
    this.#live(lines.join('\n'));
  }
}
