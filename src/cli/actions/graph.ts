import { parseNames } from '../../inspect/target.ts';
import { graph } from '../../query/graph.ts';
import { unlessIncomplete } from '../../query/outcome.ts';
import { toDot, toMermaid } from '../../render/graph.ts';
import { auditOptionsOf } from '../audit-access.ts';
import { inspectWith } from '../connect.ts';
import type { ClusterFlags } from '../flags.ts';
import { occasionOf } from '../occasion.ts';
import { exitOf, finish } from '../output.ts';

export async function run(args: string[], flags: ClusterFlags): Promise<void> {
  const names = parseNames(args);
  const options = auditOptionsOf(flags);
  const inspector = await inspectWith({ flags, names, everywhere: true });
  const { report, notes } = await graph(inspector, names, options);
  const page =
    flags.output === 'html' &&
    (await import('../../render/html/page.ts')).graphPage(report, occasionOf(args, inspector), notes);
  const lines = () =>
    page ? page.trimEnd().split('\n') : flags.output === 'dot' ? toDot(report) : toMermaid(report);
  await finish(flags.output, { data: report, lines, notes, ...exitOf(unlessIncomplete(inspector)) });
}
