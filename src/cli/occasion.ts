import type { Inspector } from '../inspect/inspector.ts';
import type { Occasion } from '../render/html/page.ts';
import { abridged } from '../runtime/abridged.ts';

/** What a page is headed with. The command line itself is not shown, because it can hold a token. */
export function occasionOf(args: string[], { namespace, clock }: Inspector): Occasion {
  const scope = namespace ? `namespace ${namespace}` : 'all namespaces';
  return {
    subject: args.length > 0 ? `${abridged(args, 3)} in ${scope}` : scope,
    at: new Date(clock.now()).toISOString(),
  };
}
