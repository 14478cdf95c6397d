// Follows docs/adapters.md from top to bottom: writes its files and runs its commands.
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadPlugins } from '../../../src/manager/plugins.ts';
import { ref } from '../../support/cluster/api.ts';
import { binary, lacks, ROOT } from '../../support/cluster/binaries.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { type Controller, startController } from '../../support/program/controller.ts';
import { run, temporaryFolder } from '../../support/program/processes.ts';
import { isolatedEnv, programPath } from '../../support/program/program.ts';
import { recordIn } from '../../support/scenes/records.ts';

const page = readFileSync(join(ROOT, 'docs/adapters.md'), 'utf8');
const blocks = [...page.matchAll(/^```(\w+)\n([^]*?)^```/gm)].map(([, language, text]) => ({
  language,
  text,
}));

/** Each block that is not a command names its file in its first line. */
function writeFiles() {
  const folder = temporaryFolder('manual');
  for (const { text } of blocks.filter(({ language }) => !['sh', 'console'].includes(language))) {
    writeFileSync(join(folder, /^(?:#|\/\/) (\S+)\n/.exec(text)[1]), text);
  }
  return folder;
}

describe.concurrent('the page on adapters', () => {
  test.skipIf(lacks('kubectl'))('leads to a resync with each sort of adapter', async () => {
    const folder = writeFiles();
    const ns = await cluster.namespace();
    const env = isolatedEnv({
      KUBECONFIG: cluster.kubeconfig(cluster.info, ns),
      PATH: [dirname(binary('kubectl')), process.env.PATH].join(delimiter),
    });
    const report = ref({ apiVersion: 'example.com/v1', kind: 'Report' }, ns, 'sales');
    const outcomes = new Set<string>();
    let controller: Controller | undefined;

    for (const { text } of blocks.filter(({ language }) => language === 'sh')) {
      const [, flag, file] = /^gitops-resync run (\S+) (\S+)\n$/.exec(text) ?? [];
      if (flag) {
        const flags = [flag, join(folder, file)];
        if (controller) await controller.restart({ flags });
        else controller = await startController(cluster, { namespaces: [ns], flags });
        await recordIn(api, report, 'Current');
        continue;
      }
      expect(await run('sh', ['-ec', text], { cwd: folder, env })).toMatchObject({ code: 0 });
      if (!controller) continue;
      await eventually(async () => {
        const { message } = (await recordIn(api, report, 'Current/Deployed')).status.lastResync;
        expect(outcomes).not.toContain(message);
        outcomes.add(message);
      });
    }
    expect([...outcomes]).toEqual(['Ready is True after the trigger.', 'The report was rendered.']);
  });

  test('has a copier that loads, and names an original', async () => {
    const [{ copiers }] = await loadPlugins([join(writeFiles(), 'mirror.mjs')]);
    const copy = { kind: 'Secret', namespace: 'web', name: 'db' } as const;
    expect(copiers[0].originalOf(copy, { 'example.com/from': 'shop' })).toEqual({
      namespace: 'shop',
      name: 'db',
    });
  });

  test('has a plugin that fits the exported types', async () => {
    const folder = writeFiles();
    const compilerOptions = {
      ...{ strict: true, allowJs: true, noEmit: true, module: 'nodenext', lib: ['es2023'], types: [] },
      paths: { 'gitops-resync': [join(dirname(programPath()), 'adapter.d.ts')] },
    };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['reports.mjs'] }));
    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
    expect(await run(process.execPath, [tsc, '-p', folder])).toMatchObject({ code: 0, stdout: '' });
  });
});
