import { useState } from "preact/hooks";
import { counted, sentence } from "../format";
import { Dialog, textOf } from "../parts/dialog";
import { act } from "../parts/notice";
import type { NodeAction, NodeStatus } from "../records";

export function NodeActions({ node }: { node: NodeStatus }) {
  const [asking, setAsking] = useState<"drain" | "disable" | null>(null);
  const { name, mode } = node;

  function change(action: NodeAction, note = "") {
    const done = { drain: "Draining", disable: "Disabled", enable: "Enabled" }[action];
    act(`${done} ${name}`, (ask) => ask("controlNodes", { action, nodes: [name], note }));
  }

  return (
    <div class="tools" role="group" aria-label={`Actions for ${name}`}>
      {mode !== "enabled" && (
        <button class="solid" onClick={() => change("enable")}>
          Enable
        </button>
      )}
      {mode !== "draining" && mode !== "disabled" && (
        <button onClick={() => setAsking("drain")}>Drain…</button>
      )}
      {mode !== "disabled" && (
        <button class="danger" onClick={() => setAsking("disable")}>
          Disable…
        </button>
      )}
      {asking && (
        <Dialog
          title={`${sentence(asking)} ${name}?`}
          confirm={`${sentence(asking)} node`}
          dangerous={asking === "disable"}
          onClose={() => setAsking(null)}
          onConfirm={(fields) => change(asking, textOf(fields, "note"))}
        >
          <p>
            Nothing new will start there. It has {counted(node.pods, "pod")}.{" "}
            {asking === "drain"
              ? "Pods run to their end."
              : "Pods are evicted with their gangs, and their jobs queue again at no cost in retries."}
          </p>
          <label>
            Note, for others to see
            <input name="note" maxLength={256} autocomplete="off" />
          </label>
        </Dialog>
      )}
    </div>
  );
}
