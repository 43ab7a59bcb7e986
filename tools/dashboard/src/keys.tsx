// Keyboard shortcuts. An element with data-key is pressed or focused by that key, and those with
// data-row are the stops of "j" and "k".

import { Dialog } from "./parts/dialog";

const SHORTCUTS = [
  ["1 2 3", "Jobs, nodes, queues"],
  ["/", "Search the list or the log"],
  ["j k", "Next and previous row; Enter opens it"],
  ["[ ]", "One change back or forward in time"],
  ["t", "Go to a time"],
  ["n", "Back to now"],
  ["Esc", "Leave a field or a dialog"],
  ["?", "This list"],
] as const;

function moveRow(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const current = rows.findIndex((row) => row === document.activeElement);
  rows[current < 0 ? 0 : current + step]?.focus();
}

export function onShortcut(event: KeyboardEvent): void {
  // Some layouts type brackets with AltGr, which counts as Ctrl and Alt.
  const chord = (event.ctrlKey || event.altKey) && !"[]".includes(event.key);
  if (chord || event.metaKey || document.querySelector("dialog[open]")) return;
  const { target, key } = event;
  if (
    target instanceof HTMLElement &&
    target.matches("input:not([type=range], [type=checkbox]), select")
  ) {
    if (key === "Escape") {
      event.preventDefault();
      target.blur();
    }
    return;
  }
  if (key === "j" || key === "k") return moveRow(key === "j" ? 1 : -1);
  const element = document.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);
  if (!element) return;
  event.preventDefault();
  if (element instanceof HTMLInputElement) element.focus();
  else element.click();
}

export function Shortcuts({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="facts">
        {SHORTCUTS.map(([keys, does]) => (
          <div key={keys}>
            <dt>
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
