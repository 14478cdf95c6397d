/**
 * The contract between the controller and one tool's adapter.
 *
 * An adapter does no I/O and keeps no state. It names the kinds to watch, says which Secrets and
 * ConfigMaps an owner reads, and answers "what next?" for a request. Every function is synchronous
 * and may be called any number of times. One that throws fails that owner alone.
 */
export * from './contract/adapter.ts';
export * from './contract/delivery.ts';
export * from './contract/description.ts';
export * from './contract/evidence.ts';
export * from './contract/explanation.ts';
export * from './contract/objects.ts';
export * from './contract/options.ts';
export * from './contract/pod-spec.ts';
export * from './contract/producers.ts';
