// Headless Chromium, for the tests of the HTML page.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const CHROMIUM = ['chromium', 'google-chrome', 'chromium-browser']
  .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

/** For `describe.skipIf`. Says what is missing; in CI that is an error. */
export function lacksChromium() {
  if (CHROMIUM) return false;
  const advice = 'chromium not found on PATH: install it, or run scripts/install-test-tools.sh';
  if (process.env.CI) throw new Error(advice);
  console.warn(`Skipping tests. ${advice}`);
  return true;
}

export async function startChromium() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath: CHROMIUM,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
}
