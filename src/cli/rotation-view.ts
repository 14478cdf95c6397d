// Shows a rotation as it goes: a line for each step, and on a terminal a live view below those.
import { createLogUpdate } from 'log-update';
import type { AuditReport } from '../audit/report.ts';
import { liveLines } from '../render/rotation.ts';
import { printable } from '../render/text.ts';
import { coloured } from './colour.ts';
import { showProgress } from './output.ts';

const REDRAW = 1000;

export class RotationView {
  readonly #out: NodeJS.WriteStream;
  readonly #live = process.stderr.isTTY ? createLogUpdate(process.stderr) : undefined;
  readonly #timer = setInterval(() => this.#draw(), REDRAW).unref();
  #audit: AuditReport | undefined;
  #doing = '';

  constructor(out: NodeJS.WriteStream) {
    this.#out = out;
  }

  get isLive(): boolean {
    return this.#live !== undefined;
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
    const { rows = 24, columns = 80 } = process.stderr;
    const lines = liveLines(this.#audit, this.#doing, { rows: rows || 24, columns: columns || 80 });
    this.#live(
      ['', ...(isLast ? lines.slice(0, -1) : lines)].map((line) => coloured(printable(line))).join('\n'),
    );
  }
}
