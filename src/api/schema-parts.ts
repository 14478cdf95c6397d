import { z } from 'zod';

export const time = z.string().refine((text) => !Number.isNaN(Date.parse(text)));

/** Fields from a newer release pass through, though the types do not show them. */
export function open<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.looseObject(shape) as unknown as z.ZodObject<Shape>;
}

/** Fields that are only displayed are dropped when they do not parse, because no decision depends on them. */
export function displayed<Schema extends z.ZodType>(schema: Schema) {
  return schema.optional().catch(undefined);
}
