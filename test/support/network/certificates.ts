// A root, an intermediate and the certificates that it signs, made with openssl.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Each is written to NAME.crt and NAME.key in the folder. */
export function createCertificates(folder: string) {
  const issue = (name: string, issuer?: string, names?: string) => {
    const args = [
      ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'.split(' '),
      ...['-subj', `/CN=${name}`, '-out', `${name}.crt`, '-keyout', `${name}.key`],
      ...(issuer ? ['-CA', `${issuer}.crt`, '-CAkey', `${issuer}.key`] : []),
      ...(names ? ['-addext', 'basicConstraints=CA:FALSE', '-addext', `subjectAltName=${names}`] : []),
    ];
    execFileSync('openssl', args, { cwd: folder, stdio: 'pipe' });
    const read = (extension: string) => readFileSync(join(folder, `${name}.${extension}`), 'utf8');
    return { cert: read('crt'), key: read('key') };
  };
  return {
    root: issue('root'),
    other: issue('other'),
    intermediate: issue('intermediate', 'root'),
    server: issue('server', 'intermediate', 'IP:127.0.0.1,IP:0.0.0.0,IP:::1,DNS:api.invalid'),
    client: issue('client', 'intermediate', 'DNS:client.invalid'),
  };
}
