// The libraries are bundled, and their licences ask that their notices travel with every copy.
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

/** The notices of the packages that these files, relative to `root`, belong to. */
export function licensesOf(root, files) {
  const folders = files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => {
    const read = (name) => readFileSync(resolve(root, folder, name), 'utf8').trim();
    const { name, version, license } = JSON.parse(read('package.json'));
    const texts = readdirSync(resolve(root, folder)).filter((file) => /^(licen[cs]e|notice)\b/i.test(file));
    return [`${name} ${version} (${license})`, ...texts.map(read)].join('\n\n');
  });
  return `${notices.join(`\n\n${'='.repeat(80)}\n\n`)}\n`;
}
