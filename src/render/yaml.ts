import { Document, Scalar, visit } from 'yaml';
import { escapeUnsafe } from '../runtime/escape.ts';

/** An escape means its character only between double quotes. */
export function toYaml(data: object): string {
  const document = new Document(data, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && escapeUnsafe(node.value) !== node.value)
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return escapeUnsafe(document.toString({ lineWidth: 0 }));
}
