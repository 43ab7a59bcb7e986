import { amount, resourceName } from "../format";

interface MeterProps {
  resource: string;
  /** The whole bar. Null: there is no limit. */
  total: number | null;
  filled: number;
  /** Drawn within what is filled. */
  used?: number | null;
  note?: string;
}

export function Meter({ resource, total, filled, used, note }: MeterProps) {
  const width = (value: number) => ({ width: `${total ? Math.min(value / total, 1) * 100 : 0}%` });
  const text = amount(resource, filled) + (total === null ? "" : ` of ${amount(resource, total)}`);
  const measured = used !== undefined && used !== null;
  return (
    <div class="meter">
      <div class="meter-text">
        <span class="meter-name">{resourceName(resource)}</span>
        <span>{text}</span>
        <span class="quiet">{measured ? `${amount(resource, used)} in use` : note}</span>
      </div>
      <div class={total === null ? "bar boundless" : "bar"} aria-hidden="true">
        <span class={measured ? "booked" : "filled"} style={width(filled)} />
        {measured && <span class="filled" style={width(used)} />}
      </div>
    </div>
  );
}
