// What the kernel says of a process, and the arithmetic of the figures.
import { readFileSync } from 'node:fs';
import { Process } from '../support/program/processes.ts';
import { isolatedEnv } from '../support/program/program.ts';

const TICKS_PER_SECOND = 100;
/** For waits that grow with the load. */
export const LONG = { timeout: 900_000 };

/** How many times the time ten times the load may take. */
export const TENFOLD = 13;

/** The highest resident set since the process started, in megabytes of 10^6 bytes. */
export function peakMegabytes(pid) {
  const [, kibibytes] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  return (Number(kibibytes) * 1024) / 1e6;
}

export function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

export async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** Runs a command to its end, which must be `code`. Gives its seconds, its peak RSS and its lines. */
export async function measure(command, args, env, code = 0) {
  let [peak, program] = [0, undefined];
  const time = await seconds(async () => {
    program = new Process(command, args, { env: isolatedEnv(env) });
    const sampler = setInterval(() => (peak = peakOr(peak, program.pid)), 20);
    await program.exited.finally(() => clearInterval(sampler));
  });
  if (program.exit.code !== code)
    throw new Error(`${args.join(' ')} ended with ${program.exit.code}:\n${program.tail}`);
  return { time, peak, stdout: program.stdout };
}

/** A process that has just ended has no figures left. */
function peakOr(last, pid) {
  try {
    return peakMegabytes(pid);
  } catch {
    return last;
  }
}

export function median(samples) {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 2)];
}

export function amount(value, unit) {
  return `${value.toFixed(value < 100 ? 1 : 0)} ${unit}`;
}

export function ratio(value, baseline) {
  return `${(value / baseline).toFixed(2)}x`;
}

/** Prints one line of the report, which is a Markdown table. A missed target fails the run. */
export function row(...cells) {
  if (cells.includes(false)) process.exitCode = 1;
  console.log(
    `| ${cells.map((cell) => (cell === true ? 'met' : cell === false ? 'MISSED' : cell)).join(' | ')} |`,
  );
}
