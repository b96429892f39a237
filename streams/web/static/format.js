// Formatting of numbers and times. Times are Unix milliseconds.

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const createFormatter = (options) => new Intl.NumberFormat("en", options).format;

export const formatInteger = createFormatter({ maximumFractionDigits: 0 });
export const formatCompact = createFormatter({ notation: "compact", maximumSignificantDigits: 3 });
export const formatPercent = createFormatter({ style: "percent", maximumSignificantDigits: 2 });
export const formatRate = (value) => (value < 10 ? formatCompact(Math.round(value * 10) / 10) : formatInteger(value));
export const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatDuration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 1) return `${formatInteger(milliseconds)} ms`;
  if (seconds < 120) return `${formatRate(seconds)} s`;
  if (seconds < 7200) return `${formatInteger(seconds / 60)} min`;
  return seconds < 172_800 ? `${formatInteger(seconds / 3600)} h` : `${formatInteger(seconds / 86_400)} days`;
}

export function formatAge(time) {
  const ageMs = Date.now() - time;
  return ageMs < 10_000 ? "just now" : `${formatDuration(ageMs)} ago`;
}

/** Format `time` in the local time zone, precisely enough to distinguish times that are `stepMs` apart. */
export function formatTime(time, stepMs = 1000) {
  const [date, now] = [new Date(time), new Date()];
  const isToday = date.toDateString() === now.toDateString();
  return date.toLocaleString(undefined, {
    ...(date.getFullYear() !== now.getFullYear() && { year: "numeric" }),
    ...((!isToday || stepMs >= DAY_MS) && { day: "numeric", month: "short" }),
    ...(stepMs < DAY_MS && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
    ...(stepMs < MINUTE_MS && { second: "2-digit" }),
  });
}

/** Format the UTC calendar `unit` ("month" or "year") that starts at `time`. */
export function formatCalendarUnit(time, unit) {
  return new Date(time).toLocaleString(undefined, { timeZone: "UTC", year: "numeric", ...(unit === "month" && { month: "short" }) });
}

/** Format sorted integers as ranges: [0, 1, 2, 5] gives "0–2, 5". */
export function formatRanges(numbers) {
  const ranges = [];
  for (const number of numbers) {
    if (ranges.at(-1)?.[1] === number - 1) ranges.at(-1)[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
}
