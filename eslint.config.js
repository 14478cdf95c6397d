import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import importDirections from './scripts/import-directions.js';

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
  {
    files: ['test/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      // Tests handle Kubernetes objects of any shape.
      '@typescript-eslint/no-explicit-any': 'off',
      // A wait that is not awaited checks nothing.
      '@typescript-eslint/no-floating-promises': 'error',
    },
  },
);
