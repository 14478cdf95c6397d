// The libraries are bundled, so neither a scanner nor a reader of licences would find them.
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

/** The packages that these files, relative to `root`, belong to. */
export function packagesOf(root, files) {
  const folders = files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const packages = [...new Set(folders)].sort().map((folder) => {
    const read = (name) => readFileSync(resolve(root, folder, name), 'utf8').trim();
    const { name, version, license } = JSON.parse(read('package.json'));
    const texts = readdirSync(resolve(root, folder)).filter((file) => /^(licen[cs]e|notice)\b/i.test(file));
    return { name, version, license, notices: texts.map(read) };
  });
  return [...new Map(packages.map((each) => [purlOf(each), each])).values()];
}

export function licensesOf(packages) {
  const notices = packages.map(({ name, version, license, notices }) =>
    [`${name} ${version} (${license})`, ...notices].join('\n\n'),
  );
  return `${notices.join(`\n\n${'='.repeat(80)}\n\n`)}\n`;
}

/** In CycloneDX. `npm sbom` would also list what the bundle leaves out. */
export function sbomOf(manifest, packages) {
  const component = (type, { name, version, license }) => ({
    ...{ type, name, version, purl: purlOf({ name, version }) },
    ...(license && { licenses: [{ expression: license }] }),
  });
  const sbom = {
    ...{ bomFormat: 'CycloneDX', specVersion: '1.5', version: 1 },
    metadata: { component: component('application', manifest) },
    components: packages.map((each) => component('library', each)),
  };
  return `${JSON.stringify(sbom, undefined, 2)}\n`;
}

function purlOf({ name, version }) {
  return `pkg:npm/${name.replace('@', '%40')}@${version}`;
}
