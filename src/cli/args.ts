import { ALL_OPTIONS, flagOf } from '../config/options.ts';
import { validate } from '../config/resolve.ts';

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
