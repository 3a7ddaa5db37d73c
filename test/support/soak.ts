/** `npm run soak` sets this, and the same tests then run at full length. */
export const IS_SOAK = process.env.WAKEGATE_SOAK === "1";

export const sized = (quick: number, soak: number) => (IS_SOAK ? soak : quick);

/** Fixed, so that a failure can be repeated. WAKEGATE_SEED tries other cases. */
export const SEED = Number(process.env.WAKEGATE_SEED ?? 1);
