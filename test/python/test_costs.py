"""Holds the hot paths to counts, which unlike times do not depend on how busy the machine is."""

import itertools

import pytest
from cluster import wait_until
from costs_kit import commands_of, growth_of, instructions

# Each is a little above today's count. Instructions have 15% of room, for another compiler.
BOUNDS = {
    "syncs for a batch of 1,000 submissions": 1,
    "syncs for one short job": 3,
    "events for a waiting job": 1,
    "events for a short job": 6,
    "stored bytes for a waiting job": 345,
    "stored bytes for a short job": 1_450,
    "instructions for a submission, small": 62_000,
    "instructions for a submission, large": 62_000,
    "instructions for an exit and a placement, small": 198_000,
    "instructions for an exit and a placement, large": 230_000,
}

# Nodes, which are full, and the jobs that wait.
STATES = {"small": (5, 100), "large": (500, 10_000)}
COMMANDS = 80

SYNCS = "rota_log_sync_seconds_count"
EVENTS = "rota_log_position"
BYTES = "rota_store_bytes"


def hold(counts):
    print(counts)
    assert all(count > 0 for count in counts.values()), f"something was not counted: {counts}"
    over = [
        f"{name}: {count:,.1f}, over the bound of {BOUNDS[name]:,}"
        for name, count in counts.items()
        if count > BOUNDS[name]
    ]
    assert not over, "\n".join(over)


def true_jobs(count, **fields):
    return [{"name": f"job-{n:04}", "command": ["/bin/true"], **fields} for n in range(count)]


@pytest.fixture(autouse=True)
def same_directory_everywhere(monkeypatch):
    """It is stored with each job."""
    monkeypatch.chdir("/")


@pytest.fixture
def site(make_site):
    """One slot, on a node whose name does not depend on the machine's."""
    site = make_site(local_node=False)
    site.add_agent("n1", cpus=1)
    wait_until(lambda: site.json("nodes"), "the node's event")
    return site


def test_a_batch_of_submissions_shares_a_sync(site, client):
    with growth_of(site) as grown:
        client.submit_many(true_jobs(1000, resources={"gpu": 1}))
    hold(
        {
            "syncs for a batch of 1,000 submissions": grown[SYNCS],
            "events for a waiting job": grown[EVENTS] / 1000,
            "stored bytes for a waiting job": grown[BYTES] / 1000,
        }
    )


def test_syncs_of_one_short_job(site):
    with growth_of(site) as grown:
        site.rota("wait", int(site.rota("submit", "--", "/bin/true")))
    hold({"syncs for one short job": grown[SYNCS]})


def test_what_a_short_job_stores(site, client):
    with growth_of(site) as grown:
        site.rota("wait", *(job.id for job in client.submit_many(true_jobs(100))))
    hold(
        {
            "events for a short job": grown[EVENTS] / 100,
            "stored bytes for a short job": grown[BYTES] / 100,
        }
    )


def test_an_exit_and_the_placement_that_it_allows_share_a_sync(site, client):
    jobs = [job.id for job in client.submit_many(true_jobs(10))]
    site.rota("wait", *jobs)
    # A command is stored whole, by one write.
    command_of = {
        (event["type"], event["job"]): number
        for number, events in enumerate(commands_of(site))
        for event in events
    }
    for job, following in itertools.pairwise(jobs):
        assert command_of["AttemptEnded", job] == command_of["GangPlaced", following]


@pytest.mark.parametrize("size", STATES)
def test_instructions_of_the_engine(size):
    neither, submitting, placing = instructions(
        (*STATES[size], 0, 0), (*STATES[size], COMMANDS, 0), (*STATES[size], 0, COMMANDS)
    )
    hold(
        {
            f"instructions for a submission, {size}": (submitting - neither) / COMMANDS,
            f"instructions for an exit and a placement, {size}": (placing - neither) / COMMANDS,
        }
    )
