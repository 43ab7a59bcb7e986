import { amount, resourceName } from "../format";

interface MeterProps {
  resource: string;
  /** The whole bar. Null: there is no limit. */
  total: number | null;
  filled: number;
  /** Drawn within what is filled. */
  used?: number | null;
  /** What is true of the part that is filled. */
  verb?: string;
  note?: string;
}

export function Meter({ resource, total, filled, used, verb, note }: MeterProps) {
  const width = (value: number) => ({ width: `${total ? Math.min(value / total, 1) * 100 : 0}%` });
  const text = amount(resource, filled) + (total === null ? "" : ` of ${amount(resource, total)}`);
  const measured = used !== undefined && used !== null;
  return (
    <div class="meter">
      <div class="meter-text">
        <span class="meter-name">{resourceName(resource)}</span>
        <span>
          {text} {verb}
        </span>
        <span class="quiet">{measured ? `${amount(resource, used)} in use` : note}</span>
      </div>
      <div class={total === null ? "bar boundless" : "bar"} aria-hidden="true">
        <span class={measured ? "booked" : "filled"} style={width(filled)} />
        {measured && <span class="filled" style={width(used)} />}
      </div>
    </div>
  );
}
