/** A time in milliseconds, as the admin API and messages write it. */
export const iso = (time: number): string => new Date(time).toISOString();
