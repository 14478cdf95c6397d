import { graphOf } from '../../query/graph.ts';
import { unlessIncomplete } from '../../query/outcome.ts';
import { resolveAll, select } from '../../inspect/selection.ts';
import { parseNames } from '../../inspect/target.ts';
import { toDot, toMermaid } from '../../render/graph.ts';
import { inspect } from '../connect.ts';
import type { InspectFlags } from '../flags.ts';
import { exitOf, finish } from '../output.ts';

export async function run(args: string[], flags: InspectFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  const data = graphOf((await select(inspector, await resolveAll(inspector, names))).owners());
  const lines = () => (flags.output === 'dot' ? toDot(data) : toMermaid(data));
  await finish(flags.output, { data, lines, notes: inspector.notes, ...exitOf(unlessIncomplete(inspector)) });
}
