import type { SourceRow } from '../query/sources.ts';
import { ageOf, spanOf, table } from './text.ts';

const SIGNS = { atLeast: '>=', atMost: '<=' };

export function sourceLines(rows: SourceRow[], now: number): string[] {
  const header = [
    'NAMESPACE',
    'SOURCE',
    'AGE',
    'KNOWN BY',
    'PRODUCER',
    'LAST SYNC',
    'READERS',
    'COPIES',
    'EXPIRES',
  ];
  const cells = rows.map((row) => {
    const [{ producer = '', lastSync = undefined, failing = undefined } = {}] = row.producers;
    const others = row.producers.length > 1 ? `+${row.producers.length - 1}` : '';
    return [
      row.namespace,
      `${row.kind}/${row.name}`,
      (row.bound ? SIGNS[row.bound] : '') + spanOf(row.ageSeconds * 1000),
      row.knownBy,
      producer.replace(/ (.*\/)?/, '/') + others,
      [lastSync && ageOf(lastSync, now), failing && '(failing)'].filter(Boolean).join(' '),
      String(row.readers.length),
      String(row.copies.length),
      row.expiresAt && expiryOf(Date.parse(row.expiresAt) - now),
    ];
  });
  return table(header, cells);
}

function expiryOf(left: number): string {
  return left > 0 ? `in ${spanOf(left)}` : `${spanOf(-left)} ago`;
}
