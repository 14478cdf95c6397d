// The cases that run against both the real Argo CD and its stand-in, which keeps the two alike.
import { test as base } from 'vitest';
import type { Argo } from '../stand-ins/argocd/objects.ts';
import { type AppOptions, deployApp, type TestApp } from './argocd-app.ts';

export interface Fixtures {
  argo: Argo;
  deploy(options?: AppOptions): Promise<TestApp>;
}

export type ArgoTest = ReturnType<typeof argoTest>;

/**
 * `test`, for an Argo CD that a hook starts. The controller needs `--allow-cross-namespace`.
 * `first` is done to each Application before its case gets it.
 */
export function argoTest(started: () => Argo, first?: (app: TestApp) => Promise<void>) {
  return base.extend<Fixtures>({
    argo: ({ task: _ }, use) => use(started()),
    async deploy({ argo }, use) {
      const apps: TestApp[] = [];
      await use(async (options) => {
        const app = await deployApp(argo, options);
        apps.push(app);
        await first?.(app);
        return app;
      });
      for (const app of apps) app.stop();
    },
  });
}
