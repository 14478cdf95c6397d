// A record stores each entry of its history as one line: nested objects cost the API server time at every write.
import { parse, stringify } from 'node:querystring';
import { z } from 'zod';
import { time } from './resync.ts';

const entrySchema = z.looseObject({
  at: time,
  cause: z.enum(['Change', 'Trigger', 'Repair', 'Approval']),
  source: z.string().optional(),
  keys: z.union([z.array(z.string()), z.string().transform((key) => [key])]).optional(),
  /** How many more keys changed than are named. */
  moreKeys: z.coerce.number().optional(),
  manager: z.string().optional(),
  /** Absent while it is the record's request. */
  outcome: z.string().optional(),
  seconds: z.coerce.number().optional(),
  revision: z.string().optional(),
});

export type HistoryEntry = z.infer<typeof entrySchema>;

/** Only what `parse` would misread, so that people can read the rest. */
const escape = (text: string) => text.replace(/[%+]/g, encodeURIComponent).replaceAll(' ', '+');

/** As in `at=2030-01-01T00:00:00.000Z cause=Change source=Secret+shop/db keys=user keys=password`. */
export function formatEntry(entry: HistoryEntry): string {
  const fields = Object.entries(entry).filter(([, value]) => value !== undefined);
  return stringify(Object.fromEntries(fields) as Record<string, string>, ' ', '=', {
    encodeURIComponent: escape,
  });
}

/** Undefined if it is damaged. Fields from a newer release pass through. */
export function parseEntry(line: string): HistoryEntry | undefined {
  return entrySchema.safeParse({ ...parse(line, ' ') }).data;
}

/** The entry, if it still waits for its outcome. Most do not, and are not parsed. */
export function openEntry(line: string): HistoryEntry | undefined {
  return line.includes(' outcome=') ? undefined : parseEntry(line);
}
