// Points are [x, y] and boxes are [x, y, width, height], as on the server.

export const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const centre = ([x, y, width, height]) => [x + width / 2, y + height / 2];
export const grown = ([x, y, width, height], by) => [x - by, y - by, width + 2 * by, height + 2 * by];
export const holds = ([x, y, width, height], [px, py]) => px >= x && px < x + width && py >= y && py < y + height;
export const between = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1])];

/** The part that two boxes share, or null. */
export function overlap(a, b) {
  const [x, y] = [Math.max(a[0], b[0]), Math.max(a[1], b[1])];
  const [width, height] = [Math.min(a[0] + a[2], b[0] + b[2]) - x, Math.min(a[1] + a[3], b[1] + b[3]) - y];
  return width > 0 && height > 0 ? [x, y, width, height] : null;
}
