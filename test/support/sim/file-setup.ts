// Runs before each file of simulated tests: it gets a world of its own, whose time passes while it runs.
import { afterAll, aroundAll } from 'vitest';
import { useCluster } from '../cluster/shared-cluster.ts';
import { cleanUp } from '../program/processes.ts';
import { Simulation } from './simulation.ts';

const simulation = new Simulation(1);
useCluster(simulation.cluster);
aroundAll((runFile) => simulation.time.run(runFile));
afterAll(cleanUp);
