import { type Logger, pino } from 'pino';
import pretty from 'pino-pretty';

export const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error'];
export const LOG_FORMATS = ['json', 'pretty'];

/** Logs to standard output, synchronously, so that the last lines before an exit are not lost. */
export function createLog(level: string, format = process.stdout.isTTY ? 'pretty' : 'json'): Logger {
  const options = { level, base: null, timestamp: pino.stdTimeFunctions.isoTime };
  if (format === 'pretty') return pino(options, pretty({ sync: true, singleLine: true }));
  return pino(
    { ...options, formatters: { level: (label) => ({ level: label }) } },
    pino.destination({ sync: true }),
  );
}
