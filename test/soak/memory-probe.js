// Loaded ahead of the program. On SIGUSR2 it collects garbage and prints what is left.
import { writeSync } from 'node:fs';

process.on('SIGUSR2', () => {
  // Dead buffers are freed in the background, and count as `external` until the next collection.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const peak = process.resourceUsage().maxRSS * 1024;
  writeSync(1, `${JSON.stringify({ msg: 'memory', live: heapUsed + external, rss, peak })}\n`);
});
