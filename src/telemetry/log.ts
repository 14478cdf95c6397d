import { type Logger, pino } from 'pino';
import { isColorSupported, prettyFactory } from 'pino-pretty';
import { escapeUnsafe } from '../runtime/escape.ts';

/** Logs to standard output, synchronously, so that the last lines before an exit are not lost. */
export function createLog(level: string, format = process.stdout.isTTY ? 'pretty' : 'json'): Logger {
  const options = { level, base: null, timestamp: pino.stdTimeFunctions.isoTime };
  const output = pino.destination({ sync: true });
  const render =
    format === 'pretty' ? prettyFactory({ singleLine: true, colorize: isColorSupported }) : String;
  const formatters = format === 'pretty' ? {} : { level: (label: string) => ({ level: label }) };
  return pino({ ...options, formatters }, { write: (line) => output.write(escapeUnsafe(render(line))) });
}
