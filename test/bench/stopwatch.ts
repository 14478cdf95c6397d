// Times a write until its effect shows in a watch of the benchmark's own.
import { setTimeout as sleep } from 'node:timers/promises';
import { LONG, median } from './measure.ts';

/** Lets the writes that follow a trigger end before the next sample. */
const PAUSE = 50;
const WARM_UP = 20;

/** `markOf` gives the part of an object that a trigger changes. */
export async function startStopwatch(api, type, namespace, markOf) {
  const marks = new Map();
  const triggers = new Map();
  let onTrigger = (_name) => {};
  const watch = await api.watch(type, { namespace }, (event, object) => {
    const { name } = object.metadata;
    const mark = JSON.stringify(markOf(object));
    if (event === 'MODIFIED' && marks.get(name) !== mark) {
      triggers.set(name, (triggers.get(name) ?? 0) + 1);
      onTrigger(name);
    }
    marks.set(name, mark);
  });
  return {
    stop: watch.stop,
    triggersOf: (name) => triggers.get(name) ?? 0,
    /** Milliseconds from the start of `change` until `count` objects that `wanted` accepts were triggered. */
    async time(change, count = 1, wanted = (_name) => true) {
      const seen = new Set();
      let timer;
      const last = new Promise<number>((resolve, reject) => {
        timer = setTimeout(() => reject(new Error(`${seen.size} of ${count} were triggered`)), LONG.timeout);
        onTrigger = (name) => wanted(name) && seen.add(name).size === count && resolve(performance.now());
      });
      const started = performance.now();
      await change();
      return (await last.finally(() => clearTimeout(timer))) - started;
    },
  };
}

/** The median of each sampler. They take turns, so that all meet the same machine. */
export async function medians(count, ...samplers) {
  const samples = samplers.map(() => []);
  for (let i = -WARM_UP; i < count; i++) {
    for (const [which, sample] of samplers.entries()) {
      const value = await sample();
      if (i >= 0) samples[which].push(value);
      await sleep(PAUSE);
    }
  }
  return samples.map(median);
}
