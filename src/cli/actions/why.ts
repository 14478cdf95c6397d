import { unlessIncomplete } from '../../query/outcome.ts';
import { resolveAll, select } from '../../inspect/selection.ts';
import { parseNames } from '../../inspect/target.ts';
import { why } from '../../query/why.ts';
import { whyLines } from '../../render/why.ts';
import { inspect } from '../connect.ts';
import type { InspectFlags } from '../flags.ts';
import { exitOf, finish } from '../output.ts';

export async function run(args: string[], flags: InspectFlags): Promise<void> {
  const names = parseNames(args);
  const inspector = await inspect(flags, names);
  const data = await why(inspector, await select(inspector, await resolveAll(inspector, names)));
  const lines = () => whyLines(data, inspector.titles);
  await finish(flags.output, { data, lines, notes: inspector.notes, ...exitOf(unlessIncomplete(inspector)) });
}
