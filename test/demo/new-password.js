// Stands for `vault kv put`: node new-password.js KEY [--broken]. The demo's provider is a JSON file.
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';

const [key, flag] = process.argv.slice(2);
const file = process.env.DEMO_PROVIDER;
// The stand-ins for Fleet and Flux cannot install values that have `broken: true`.
const password = `pw-${randomBytes(5).toString('hex')}${flag === '--broken' ? '\nbroken: true' : ''}`;
writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), [key]: password }));
