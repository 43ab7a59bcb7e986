import { render } from "preact";
import { useErrorBoundary, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { connection, takeLoginKey } from "./api";
import "./app.css";
import { NodesPage } from "./cluster/nodes_page";
import { QueuesPage } from "./cluster/queues_page";
import { JobPage } from "./job/job_page";
import { JobsPage } from "./jobs_page";
import { onShortcut } from "./keys";
import { Empty, Missing, useTitle } from "./parts/basics";
import { Notice } from "./parts/notice";
import { useQuery } from "./query";
import { linkTo, useRoute, wholeNumber } from "./route";
import { useStore } from "./store";
import { TimeBar } from "./time_bar";
import { momentOf } from "./time_travel";
import { applyTheme, TopBar } from "./top_bar";
import { type View, ViewContext } from "./view";

function Page({ path }: { path: string }) {
  const [error] = useErrorBoundary((cause) => console.error(cause)) as [unknown, unknown];
  const job = wholeNumber(/^\/jobs\/(.*)$/.exec(path)?.[1]);
  if (error) return <Empty title="This page could not be drawn">Reload it to try again.</Empty>;
  if (job !== null) return <JobPage id={job} />;
  if (path === "/jobs") return <JobsPage />;
  if (path === "/nodes") return <NodesPage />;
  if (path === "/queues") return <QueuesPage />;
  return (
    <Empty title="There is no such page">
      <a href={linkTo("/jobs")}>See the jobs.</a>
    </Empty>
  );
}

function Dashboard() {
  const route = useRoute();
  const { at, time } = momentOf(route);
  const timeUnknown = at !== null && time === null;
  const server = useQuery([at], async (ask) => {
    const [status, history] = await Promise.all([ask("status"), ask("history")]);
    // If that position is not in the log, the page says so.
    const found = timeUnknown ? await ask("history", { position: at }).catch(() => null) : null;
    return { status, history, time: Date.parse((found ?? history).at.time) };
  });
  const { data } = server;

  const view = useMemo((): View | undefined => {
    if (!data) return undefined;
    const present = data.history.live && at === null;
    const { user, admin } = data.status;
    return { user, admin, at, present, time: present ? null : (time ?? data.time) };
  }, [data, at, time]);

  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [route.path]);

  if (!data || !view) return <Missing query={server} />;
  return (
    <ViewContext.Provider value={view}>
      <div class={at !== null ? "frame past" : view.present ? "frame live" : "frame"}>
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <header class="masthead">
          <TopBar live={data.history.live} />
          <TimeBar history={data.history} />
        </header>
        <main ref={main} tabIndex={-1}>
          <Page key={route.path} path={route.path} />
        </main>
      </div>
    </ViewContext.Provider>
  );
}

function LoggedOut() {
  useTitle("Logged out");
  return (
    <main class="alone">
      <img src="/icon.svg" alt="" width={40} height={40} />
      <Empty title="You are not logged in">
        Run <code>rota dashboard</code> in a terminal, and open the link that it prints. For a
        copied log, run <code>rota-replay serve DIR</code>.
      </Empty>
    </main>
  );
}

function App() {
  const state = useStore(connection);
  if (state === "loggedOut") return <LoggedOut />;
  return (
    <div class={state}>
      {state === "lost" && (
        <p class="banner" role="alert">
          <strong>Reconnecting…</strong> The controller does not answer, so this page may be out of
          date. Running jobs go on.
        </p>
      )}
      <Dashboard />
      <Notice />
    </div>
  );
}

takeLoginKey();
applyTheme();
addEventListener("keydown", onShortcut);
render(<App />, document.getElementById("app") ?? document.body);
