// The time of tests and stand-ins: the machine's, until a simulation puts its own in place.
import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';

export interface TimeSource {
  now(): number;
  sleep(milliseconds: number): Promise<void>;
  /** It does not keep the process alive. Gives the function that cancels it. */
  setTimer(milliseconds: number, fire: () => void): () => void;
  /** Six characters that no other call gives. */
  suffix(): string;
}

let source: TimeSource = {
  now: () => Date.now(),
  sleep: (milliseconds) => delay(milliseconds),
  setTimer(milliseconds, fire) {
    const timer = setTimeout(fire, milliseconds).unref();
    return () => clearTimeout(timer);
  },
  suffix: () => randomBytes(3).toString('hex'),
};

export function useTime(replacement: TimeSource) {
  source = replacement;
}

export const now = () => source.now();
export const sleep = (milliseconds: number) => source.sleep(milliseconds);
export const setTimer = (milliseconds: number, fire: () => void) => source.setTimer(milliseconds, fire);
export const uniqueSuffix = () => source.suffix();

/** In whole seconds, as Kubernetes writes times. */
export function kubeTime() {
  return new Date(now()).toISOString().replace(/\.\d+/, '');
}

/** Waits until the server's clock, which has whole seconds, can tell what follows from what came before. */
export function nextSecond() {
  return sleep(1010 - (now() % 1000));
}
