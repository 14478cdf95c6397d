import { sources } from '../../query/sources.ts';
import { sourceLines } from '../../render/sources.ts';
import type { SourcesFlags } from '../commands/sources.ts';
import { inspectWith } from '../connect.ts';
import { exitOf, finish } from '../output.ts';

export async function run(flags: SourcesFlags): Promise<void> {
  const inspector = await inspectWith({ flags, names: [], purpose: 'sources' });
  const { report, notes, outcome } = await sources(inspector, flags.olderThan);
  const none = `Found no Secret or ConfigMap that is in use${flags.olderThan === undefined ? '' : ' and that old'}.`;
  const lines = () =>
    report.sources.length > 0 ? sourceLines(report.sources, inspector.clock.now()) : [none];
  await finish(flags.output, { data: report, lines, notes, ...exitOf(outcome) });
}
