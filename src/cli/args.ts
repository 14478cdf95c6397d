import { ALL_OPTIONS } from '../config/options.ts';
import { flagOf, validate } from '../config/resolve.ts';

const TAKES_VALUE = [
  '-n',
  '--namespace',
  '-o',
  '--output',
  '--context',
  '--kubeconfig',
  '--config',
  '-l',
  '--selector',
];

/** Takes `-o=json`, and flags before the command's name, as kubectl does. */
export function asKubectlReads(args: string[], commands: string[]): string[] {
  const joined = args.map((argument) => argument.replace(/^(-[nol])=(?=.)/, '$1'));
  const at = joined.findIndex(
    (argument, i) => !argument.startsWith('-') && !TAKES_VALUE.includes(joined[i - 1] ?? ''),
  );
  const command = joined[at];
  return command && commands.includes(command) ? [command, ...joined.filter((_, i) => i !== at)] : joined;
}

/** Turns `--flag=false`, as Go programs take it, into the form that the parser knows. */
export function expandBooleans(argv: string[]): string[] {
  const booleans = Object.keys(ALL_OPTIONS).filter((name) => ALL_OPTIONS[name]?.type === 'boolean');
  return argv.map((argument) => {
    const [, flag, value] = /^--([a-z-]+)=(.*)$/.exec(argument) ?? [];
    const name = booleans.find((candidate) => flagOf(candidate) === flag);
    if (!name) return argument;
    return validate(name, value, `--${flag}`) ? `--${flag}` : `--no-${flag}`;
  });
}
