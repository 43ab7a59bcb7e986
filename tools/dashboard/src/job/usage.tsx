import { amount, bytes, counted, resourceName } from "../format";
import { askedOf, MEASURED, usedOf, useHolders } from "../holders";
import { Card } from "../parts/basics";
import { Meter } from "../parts/meter";
import { useView } from "../view";
import type { JobData } from "./job_data";

export function Usage({ data: { job, task, position } }: { data: JobData }) {
  const { present } = useView();
  const all = useHolders({ job: job.id, fresh: true }, position).data?.holders ?? [];
  const holders = all.filter((holder) => task === null || holder.task === task);
  if (holders.length === 0) return null;
  const gpuMemory = usedOf(holders, "gpuMemory");
  return (
    <Card
      title="Use against request"
      tools={<span class="quiet">{counted(holders.length, "pod")}</span>}
    >
      <div class="padded meters">
        {MEASURED.map((resource) => {
          const asked = askedOf(holders, resource);
          const used = usedOf(holders, resource);
          if (used === null) {
            return (
              asked > 0 && (
                <p key={resource} class="meter-text">
                  <span class="meter-name">{resourceName(resource)}</span>
                  <span>{amount(resource, asked)} booked</span>
                  <span class="quiet">{present ? "not measured" : "use is not logged"}</span>
                </p>
              )
            );
          }
          const note = asked === 0 ? "none booked" : `${Math.round((100 * used) / asked)}%`;
          return (
            <Meter
              key={resource}
              resource={resource}
              filled={used}
              total={asked || null}
              note={note}
            />
          );
        })}
        {gpuMemory !== null && <p class="quiet">{bytes(gpuMemory)} of GPU memory in use</p>}
      </div>
    </Card>
  );
}
