import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import importDirections from './scripts/import-directions.js';

const CLOCK = [
  "MemberExpression[object.name='Date'][property.name='now']",
  "NewExpression[callee.name='Date'][arguments.length=0]",
  "MemberExpression[object.name='performance'][property.name='now']",
  "MemberExpression[object.name='Math'][property.name='random']",
  'Identifier[name=/^(randomUUID|setTimeout|setInterval|setImmediate)$/]:not(MemberExpression > .property)',
  "MemberExpression[property.name='randomUUID']",
  'ImportDeclaration[source.value=/timers/]',
].map((selector) => ({
  selector,
  message: 'Take time and chance from a Clock, so that the simulation controls them.',
}));
const ASYNC = {
  selector: ':function[async=true]',
  message: 'A plan is synchronous: return an Action instead.',
};
const HTTP_CLIENT = {
  selector: "NewExpression[callee.name='HttpClient']",
  message: 'Take a KubeClient, so that the simulation can supply one.',
};

const forbidding = (files, ...syntax) => ({ files, rules: { 'no-restricted-syntax': ['error', ...syntax] } });

export default defineConfig(
  globalIgnores(['dist/', '.cache/']),
  {
    extends: [js.configs.recommended, typescript.configs.recommended],
    languageOptions: { globals: globals.node },
    rules: {
      complexity: ['error', 20],
      'max-depth': ['error', 3],
      'max-nested-callbacks': ['error', 5],
      eqeqeq: 'error',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  {
    files: ['{src,adapters}/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    plugins: { local: { rules: { 'import-directions': importDirections } } },
    rules: {
      'local/import-directions': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  // The last one that names a file counts.
  forbidding(['{src,adapters}/**/*.ts'], ...CLOCK, HTTP_CLIENT),
  forbidding(['src/plan/**'], ...CLOCK, HTTP_CLIENT, ASYNC),
  forbidding(['src/runtime/clock.ts', 'src/cli/**'], HTTP_CLIENT),
  forbidding(['src/manager/setup.ts', 'src/cli/actions/completion.ts'], ...CLOCK),
  {
    files: ['test/**/*.ts'],
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname },
      // The last three are for the functions that run in the browser.
      globals: { NodeJS: false, document: false, getComputedStyle: false, innerWidth: false },
    },
    rules: {
      // `tsc` does not check the tests, and some of them run only with the real tools.
      'no-undef': 'error',
      // Tests handle Kubernetes objects of any shape.
      '@typescript-eslint/no-explicit-any': 'off',
      // A wait that is not awaited checks nothing.
      '@typescript-eslint/no-floating-promises': 'error',
    },
  },
);
