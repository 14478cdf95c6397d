import { setFlagsFromString } from 'node:v8';

// V8 sizes its heap for throughput, and the garbage of one list would stay resident for good.
// These cost a little CPU during a list and save about a third of the memory.
setFlagsFromString('--semi-space-growth-factor=1');
setFlagsFromString('--optimize-for-size');
