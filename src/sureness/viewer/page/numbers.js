export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Three significant digits, but whole numbers in full. */
export function rounded(value) {
  if (value === null) return "n/a";
  const size = Math.abs(value);
  if (size >= 100 || Number.isInteger(value)) return Math.round(value).toLocaleString("en");
  return size < 1e-3 ? value.toExponential(2) : value.toPrecision(3);
}

/** Only certainty is called 0% or 100%. */
export function percent(fraction) {
  if (fraction === null) return "n/a";
  if (fraction > 0 && fraction < 0.005) return "<1%";
  return fraction < 1 && fraction >= 0.995 ? ">99%" : `${Math.round(100 * fraction)}%`;
}
