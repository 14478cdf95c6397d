// Characters that drive a terminal, or turn its text around.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { api } from '../../support/cluster/shared-cluster.ts';
import { until } from '../../support/eventually.ts';
import { FLUX_ONLY } from '../../support/faults/fault-scene.ts';
import { argumentFor, commandsOf } from '../../support/program/commands.ts';
import { eventOn } from '../../support/scenes/records.ts';
import { inScene } from '../../support/scenes/scene.ts';
import { helmRelease } from '../../support/stand-ins/flux/objects.ts';

const HOSTILE = 'a\u009b31m\u202eb';
const RAW = /[\u009b\u202e]/;

test.concurrent.each(['json', 'pretty'])(
  'an annotation is escaped in the %s log, in Events and in the commands',
  (format) =>
    inScene(
      { flags: [...FLUX_ONLY, '--log-format', format], waitFor: false },
      async ({ controller, namespace }) => {
        const annotations = { 'gitops-resync.io/debounce': HOSTILE };
        const owner = await api.create(helmRelease(namespace, 'app', [], { annotations }));
        const { message } = await eventOn(api, owner, 'InvalidConfiguration');
        const logged = await until(() => controller.process.stdout.find((line) => line.includes('31m')));
        const output = format === 'json' ? 'json' : 'yaml';
        const { stdout } = await commandsOf({ namespace, flags: ['--controller-namespace', namespace] })(
          'why',
          argumentFor(owner),
          '-o',
          output,
          '--namespaces',
          namespace,
        );
        for (const text of [message, logged, stdout]) {
          expect(text).not.toMatch(RAW);
          expect(text).toContain('\\u009b31m\\u202e');
        }
        expect(parse(stdout).items[0].findings[0].message).toContain(HOSTILE);
      },
    )(),
);
