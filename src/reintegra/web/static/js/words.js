// Figures as people read them.

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** Never rounded to none or to all, unless it is that. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${(100 * share).toFixed(share < 0.1 || share > 0.99 ? 1 : 0).replace(/\.0$/, "")}%`;
}

export function bytes(number) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(number, 1)) / 3));
  return `${Number((number / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}
