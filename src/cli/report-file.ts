// The file of `rotate --report`.
import { existsSync } from 'node:fs';
import { appendFile, rm, writeFile } from 'node:fs/promises';
import type { RotationReport } from '../ops/rotate/report.ts';
import { SetupError } from '../runtime/errors.ts';

function complaintOf(path: string, { code }: NodeJS.ErrnoException): string {
  return `cannot write the report to "${path}" (${code})`;
}

/** A rotation cannot be made again for the sake of its report, so the path is tried before anything is changed. */
export async function checkReportFile(path: string): Promise<void> {
  const existed = existsSync(path);
  await appendFile(path, '').catch((error: NodeJS.ErrnoException) => {
    throw new SetupError(
      `${complaintOf(path, error)}: give --report a file in a folder that you can write to`,
    );
  });
  if (!existed) await rm(path);
}

/** Gives a complaint instead of throwing, because the outcome of the rotation must still be printed. */
export async function writeReport(path: string, report: RotationReport): Promise<string | undefined> {
  const { rotationPage } = await import('../render/html/page.ts');
  return writeFile(path, rotationPage(report)).then(
    () => undefined,
    (error: NodeJS.ErrnoException) => complaintOf(path, error),
  );
}
