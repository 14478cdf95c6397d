// Child processes, ports and folders that do not outlive the process that made them.
import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { eventually, Hopeless } from '../eventually.ts';

const running = new Set<Process>();
const folders = new Set<string>();

export function removeFolder(folder: string) {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  folders.delete(folder);
}

/** `cleanUp` for a process that is ending and cannot wait. */
export function cleanUpNow() {
  for (const child of running) child.signal('SIGKILL');
  folders.forEach(removeFolder);
}

process.on('exit', cleanUpNow);

/** Kills every process and removes every folder that this module made. */
export async function cleanUp() {
  await Promise.all([...running].map((child) => child.kill()));
  folders.forEach(removeFolder);
}

export function temporaryFolder(purpose: string) {
  const folder = mkdtempSync(join(tmpdir(), `gitops-resync-${purpose}-`));
  folders.add(folder);
  return folder;
}

/** Distinct loopback ports that were free a moment ago. */
export async function freePorts(count: number) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export class Process {
  readonly stdout: string[] = [];
  readonly stderr: string[] = [];
  readonly exited: Promise<Exit>;
  exit: Exit | undefined;
  readonly #child: ChildProcess;

  constructor(command: string, args: string[], options: SpawnOptions & { onLine?(line: string): void } = {}) {
    const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    this.#child = child;
    running.add(this);
    createInterface(child.stdout).on('line', (line) => {
      this.stdout.push(line);
      options.onLine?.(line);
    });
    createInterface(child.stderr).on('line', (line) => this.stderr.push(line));
    child.on('error', (error) => this.stderr.push(error.message));
    this.exited = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        running.delete(this);
        this.exit = { code, signal };
        resolve(this.exit);
      });
    });
  }

  get pid() {
    return this.#child.pid;
  }

  /** Its last lines, for error messages. */
  get tail() {
    return [...this.stdout.slice(-15), ...this.stderr.slice(-15)].join('\n');
  }

  /** `eventually`, but gives up when the process has ended. */
  waitFor<T>(check: () => T | Promise<T>, options?: { timeout?: number }) {
    return eventually(() => {
      if (this.exit) throw new Hopeless(`${this.#child.spawnfile} ended early:\n${this.tail}`);
      return check();
    }, options);
  }

  signal(signal: NodeJS.Signals) {
    this.#child.kill(signal);
  }

  /** Asks it to end, and kills it if it has not after `grace` milliseconds. */
  async stop(signal: NodeJS.Signals = 'SIGTERM', grace = 30_000) {
    this.signal(signal);
    const timer = setTimeout(() => this.signal('SIGKILL'), grace);
    const exit = await this.exited;
    clearTimeout(timer);
    return exit;
  }

  kill() {
    return this.stop('SIGKILL');
  }
}

/** Runs a program to its end. A non-zero exit is a result, not an error. */
export async function run(command: string, args: string[], options: SpawnOptions = {}) {
  const child = new Process(command, args, { timeout: 120_000, killSignal: 'SIGKILL', ...options });
  const { code } = await child.exited;
  return { code, stdout: child.stdout.join('\n'), stderr: child.stderr.join('\n') };
}
