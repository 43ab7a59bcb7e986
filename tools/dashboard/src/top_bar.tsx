import { useState } from "preact/hooks";
import { logOut } from "./api";
import { Shortcuts } from "./keys";
import { showFailure } from "./parts/notice";
import { linkTo, useRoute } from "./route";
import { useView } from "./view";

const PAGES = ["Jobs", "Nodes", "Queues"];
const THEME_ITEM = "rota-theme";

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_ITEM) ?? "";
}

/** Switching back to the system's theme follows the system again. */
function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME_ITEM) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(THEME_ITEM);
  else localStorage.setItem(THEME_ITEM, next);
  applyTheme();
}

export function TopBar({ live }: { live: boolean }) {
  const { user, admin } = useView();
  const { path } = useRoute();
  const [helping, setHelping] = useState(false);
  return (
    <div class="top-bar">
      <span class="brand">
        <img src="/icon.svg" alt="" width={20} height={20} />
        <span class="wide-only">Rota</span>
      </span>
      <nav aria-label="Pages">
        {PAGES.map((page, i) => {
          const to = `/${page.toLowerCase()}`;
          return (
            <a
              key={page}
              href={linkTo(to)}
              data-key={i + 1}
              aria-current={path.startsWith(to) && "page"}
            >
              {page}
            </a>
          );
        })}
      </nav>
      <span class="who quiet wide-only">
        {live ? user + (admin ? " · admin" : "") : "A copied log, read-only"}
      </span>
      <button
        class="plain"
        aria-label="Switch between light and dark"
        title="Light or dark"
        onClick={switchTheme}
      >
        <span class="half-moon" />
      </button>
      <button
        class="plain"
        data-key="?"
        aria-label="Keyboard shortcuts"
        title="Keyboard shortcuts (?)"
        onClick={() => setHelping(true)}
      >
        ?
      </button>
      <button class="plain" onClick={() => void logOut().catch(showFailure)}>
        Log out
      </button>
      {helping && <Shortcuts onClose={() => setHelping(false)} />}
    </div>
  );
}
