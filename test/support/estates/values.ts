// Credentials, the forms in which they are stored, and the model's own way to recognise one.
import type { Random } from '../checker/random.ts';

export const base64 = (text: string) => Buffer.from(text).toString('base64');
export const fromBase64 = (text: string) => Buffer.from(text, 'base64').toString();

const HOST = 'db.example:5432/shop';

/** `template` is the same form as a Go template of the expression that it is given. */
export const FORMS = {
  plain: { key: 'password', wrap: (value) => value, template: (of) => `{{ ${of} }}` },
  values: {
    key: 'values.yaml',
    wrap: (value) => `replicas: 1\npassword: "${value}"\n`,
    template: (of) => `replicas: 1\npassword: {{ ${of} | quote }}\n`,
  },
  url: {
    key: 'url',
    wrap: (value) => `postgres://app:${encodeURIComponent(value)}@${HOST}`,
    template: (of) => `postgres://app:{{ ${of} | urlquery }}@${HOST}`,
  },
  basic: { key: 'header', wrap: (value) => `Basic ${base64(`app:${value}`)}` },
  docker: {
    key: 'config.json',
    wrap: (value) => `{"auths":{"r.example":{"auth":"${base64(`robot:${value}`)}"}}}`,
  },
  shifted: { key: 'token', wrap: (value) => base64(`user:${value}\n`) },
  // Go escapes `&` in JSON.
  json: { key: 'app.json', wrap: (value) => JSON.stringify({ db: value }).replace('&', '\\u0026') },
  xml: { key: 'app.xml', wrap: (value) => `<db password="${value.replace('&', '&amp;')}"/>` },
} satisfies Record<string, { key: string; wrap(value: string): string; template?(of: string): string }>;

export type Form = keyof typeof FORMS;

/** For the forms that an owner can read. */
export function unwrap(text: string) {
  return /password: "(.*)"/.exec(text)?.[1] ?? text;
}

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
const CORE = 12;

/** Its first characters are its own, and no escaping changes them. The others are changed by most. */
export function newValue(random: Random) {
  const letters = (length: number) => Array.from({ length }, () => LETTERS[random.below(62)]).join('');
  return `${letters(CORE)}@/${letters(2)}+&${letters(2 + random.below(3))}`;
}

/** It decodes what it is given, where the program encodes what it looks for. */
export function holds(text: string, ...values: string[]): boolean {
  if (values.some((value) => text.includes(value.slice(0, CORE)))) return true;
  return text.match(/[A-Za-z0-9+/]{24,}/g)?.some((run) => holds(fromBase64(run), ...values)) ?? false;
}
