import type { Ask } from "./api";
import { counted, printable, resourcesText, sum } from "./format";
import { Ago, Elapsed, Empty, Missing, State, Table, useTitle } from "./parts/basics";
import { Chip, PageLink, Search, Select } from "./parts/filters";
import { nextEvent, useQuery } from "./query";
import type { BrowseReply, BrowseRequest, JobRow, StateCount } from "./records";
import { linkTo, linkWith, type Params, setParams, useRoute, wholeNumber } from "./route";
import { useView } from "./view";

const PAGE_SIZE = 50;
/** The server looks at a bounded number of jobs for each call, and so does a page. */
const MOST_CALLS = 100;
const USUAL_STATES = ["running", "queued", "paused"];
const ENDED_STATES = ["finished", "failed", "killed"];
/** They say no more than the state. */
const PLAIN_REASONS = ["Started", "Completed", "Paused", "Killed"];
const COLUMNS = [
  ">Id",
  "Name",
  "State",
  "Why",
  "Owner",
  "Queue",
  "Asks for",
  ">Priority",
  ">Submitted",
  ">Elapsed",
];

async function loadPage(ask: Ask, request: Partial<BrowseRequest>): Promise<BrowseReply> {
  const page = await ask("browse", { ...request, limit: PAGE_SIZE });
  for (let calls = 1; calls < MOST_CALLS; ++calls) {
    const limit = PAGE_SIZE - page.jobs.length;
    if (page.next === null || limit <= 0) break;
    const more = await ask("browse", { ...request, before: page.next, limit });
    page.jobs.push(...more.jobs);
    page.next = more.next;
  }
  return page;
}

function StateChips({ counts, chosen }: { counts?: StateCount[]; chosen: string }) {
  const present = counts?.filter(({ jobs }) => jobs > 0).map(({ state }) => state) ?? [];
  const states = new Set(["", "unfinished", ...USUAL_STATES, ...present, ...ENDED_STATES, chosen]);
  function countOf(state: string) {
    if (!counts || state === "" || ENDED_STATES.includes(state)) return undefined;
    const matching = counts.filter((count) => state === "unfinished" || count.state === state);
    return sum(matching.map(({ jobs }) => jobs));
  }
  return (
    <nav class="chips" aria-label="States">
      {[...states].map((state) => (
        <Chip
          key={state}
          state={state}
          chosen={chosen}
          count={countOf(state)}
          href={linkWith({ state, before: null })}
        />
      ))}
    </nav>
  );
}

function Row({ job }: { job: JobRow }) {
  const name = printable(job.name);
  const message = printable(job.message);
  return (
    <tr>
      <td class="figure quiet">{job.id}</td>
      <th scope="row" class="name" title={name}>
        <a href={linkTo(`/jobs/${job.id}`)} data-row>
          {name}
        </a>
      </th>
      <td>
        <State state={job.state} />
      </td>
      <td class="reason" title={message}>
        {!PLAIN_REASONS.includes(job.reason) && `${job.reason}: `}
        <span class="quiet">{message}</span>
      </td>
      <td>{job.owner}</td>
      <td>{job.queue}</td>
      <td>{resourcesText(job.resources)}</td>
      <td class="figure">{job.priority}</td>
      <td class="figure">
        <Ago time={job.submittedAt} />
      </td>
      <td class="figure">{job.startedAt && <Elapsed from={job.startedAt} to={job.endedAt} />}</td>
    </tr>
  );
}

function NoJobs({ page, filtered }: { page: BrowseReply; filtered: boolean }) {
  const { present } = useView();
  if (page.next !== null) {
    return <Empty title={`No match down to job ${page.next}`}>Choose Older to search on.</Empty>;
  }
  if (filtered) {
    return (
      <Empty title="No job matches">
        <a href={linkTo("/jobs")}>Clear the filters</a> to see them all.
      </Empty>
    );
  }
  if (!present) return <Empty title="No jobs at this moment">Slide forward in time.</Empty>;
  return (
    <Empty title="No jobs yet">
      Try <code>rota submit -- echo hello</code>. It will appear here by itself.
    </Empty>
  );
}

export function JobsPage() {
  useTitle("Jobs");
  const { params } = useRoute();
  const { user, present } = useView();
  const [state = "", name = "", owner = "", queue = ""] = ["state", "name", "owner", "queue"].map(
    (filter) => params.get(filter) ?? "",
  );
  // Where each page up to this one began, so that there is a way back.
  const trail = params.get("before")?.split("-") ?? [];
  const request = {
    all: state !== "unfinished",
    state: state === "unfinished" ? "" : state,
    before: wholeNumber(trail.at(-1)) ?? undefined,
    name,
    owner,
    queue,
  };
  const query = useQuery(
    [request],
    (ask) => loadPage(ask, request),
    (ask, page) => nextEvent(ask, page.position),
  );
  const queues = useQuery([], (ask) => ask("queues")).data?.queues.map((each) => each.name) ?? [];
  const page = query.data;
  const filter = (changes: Params) => setParams({ ...changes, before: null });
  const pageAt = (starts: unknown[]) => linkWith({ before: starts.join("-") });

  return (
    <>
      <div class="page-head">
        <h1>Jobs</h1>
        <div class="tools" role="search">
          <Search
            label="Name, or id and Enter"
            shortcut="/"
            value={name}
            onChange={(text) => filter({ name: text })}
            onEnter={(text) => {
              if (wholeNumber(text) !== null) location.hash = linkTo(`/jobs/${text}`);
            }}
          />
          <Search label="Owner" value={owner} onChange={(text) => filter({ owner: text })} />
          {present && (
            <button
              aria-pressed={owner === user}
              onClick={() => filter({ owner: owner === user ? null : user })}
            >
              Mine
            </button>
          )}
          <Select
            label="Queue"
            value={queue}
            options={[...new Set(["", ...queues, queue])].map((each) => [
              each,
              each || "All queues",
            ])}
            onChange={(chosen) => filter({ queue: chosen })}
          />
        </div>
      </div>
      <StateChips counts={page?.unfinished} chosen={state} />
      <div class="card jobs" aria-busy={query.loading}>
        {!page ? (
          <Missing query={query} />
        ) : page.jobs.length === 0 ? (
          <NoJobs
            page={page}
            filtered={Boolean(state + name + owner + queue) || trail.length > 0}
          />
        ) : (
          <Table label="Jobs" columns={COLUMNS}>
            {page.jobs.map((job) => (
              <Row key={job.id} job={job} />
            ))}
          </Table>
        )}
      </div>
      {page && (trail.length > 0 || page.next !== null) && (
        <nav class="pager" aria-label="Pages of jobs">
          <span class="quiet">
            Page {trail.length + 1}, with {counted(page.jobs.length, "job")}
          </span>
          <PageLink text="Newest" href={trail.length > 0 && pageAt([])} />
          <PageLink text="Newer" href={trail.length > 0 && pageAt(trail.slice(0, -1))} />
          <PageLink
            text="Older"
            href={page.next !== null && pageAt(query.loading ? trail : [...trail, page.next])}
          />
        </nav>
      )}
    </>
  );
}
