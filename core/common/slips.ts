/** Whether two words are no more than this many slips apart. A slip adds, drops or changes a letter, or swaps two. */
export function isWithin(slips: number, a: string, b: string): boolean {
  if (a === b) return true;
  if (slips === 0 || Math.abs(a.length - b.length) > slips) return false;
  let same = 0;
  while (a[same] === b[same]) same++;
  const after = (i: number, j: number): boolean => isWithin(slips - 1, a.slice(same + i), b.slice(same + j));
  const isSwap = a[same] === b[same + 1] && a[same + 1] === b[same];
  return after(1, 0) || after(0, 1) || after(1, 1) || (isSwap && after(2, 2));
}
