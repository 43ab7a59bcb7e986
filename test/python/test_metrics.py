"""What /metrics tells, and what deploy/monitoring makes of it."""

import json
import math
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.parse

import pytest
from cluster import REPOSITORY, wait_until
from monitoring_kit import SPIN, get, metrics_text, program, scrape, submit, use_mock_nvml

MONITORING = REPOSITORY / "deploy/monitoring"
QUOTAS = "queues: {default: {quota: {cpu: 8, memory: 64Gi, gpu: 4}}, spare: {}}"


@pytest.fixture
def refusing_cluster(tmp_path):
    """Flags for a Kubernetes API at a port that is held, and takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{held.getsockname()[1]}"
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": server}}],
            "users": [{"name": "u", "user": {"token": "none"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        yield ["--kubeconfig", tmp_path / "kubeconfig"]


def scrape_until(site, name, test):
    return wait_until(lambda: (series := scrape(site)) and test(series[name]) and series, name)


def test_names_pass_promtool_and_are_in_the_manual(make_site, refusing_cluster):
    site = make_site(config=QUOTAS, args=[*refusing_cluster, "--resource", "licence=2"])
    before = scrape(site)
    submit(site, "--name", "secret-plan", until="running")
    submit(site, "--name", "secret-plan", "--queue", "spare", "--cpus", 2)

    text = metrics_text(site)
    checked = subprocess.run(
        [program("promtool"), "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert scrape(site).keys() == before.keys()
    assert "secret-plan" not in text

    manual = (REPOSITORY / "docs/metrics.md").read_text()
    names = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert names == set(re.findall(r"`(rota_\w+)", manual))
    assert set(re.findall(r"rota_\w+?(?=_bucket|_sum|_count|\b)", alert_rules())) <= names

    series = scrape_until(site, 'rota_kubernetes_api_errors_total{cause="unanswered"}', bool)
    assert series["rota_kubernetes_api_up"] == 0
    assert series["rota_log_position"] == site.json("status")["position"]
    assert 0 < series["rota_store_bytes"] < series["rota_disk_size_bytes"]


def alert_rules():
    return (MONITORING / "alerts.yml").read_text()


def test_waits_and_preemptions_are_counted_by_queue(make_site):
    site = make_site(cpus=1, config=QUOTAS)
    longest = 'rota_queue_longest_wait_seconds{queue="spare"}'
    victim = submit(site, "--queue", "spare", "--preemptible", until="running")
    paused = submit(site, "--queue", "spare", "--suspend")
    assert scrape(site)[longest] == 0
    holder = submit(site, until="running")

    series = scrape_until(site, longest, lambda seconds: seconds > 1)
    assert series['rota_queue_preemptions_total{queue="spare"}'] == 1
    assert series['rota_queue_preemptions_total{queue="default"}'] == 0
    assert series['rota_queue_jobs{queue="spare",state="queued"}'] == 1
    assert series['rota_queue_booked_cpus{queue="default",preemptible="false"}'] == 1
    assert series['rota_queue_quota_gpus{queue="default"}'] == 4
    assert 'rota_queue_quota_gpus{queue="spare"}' not in series

    site.restart_controller()
    assert scrape(site)[longest] > 1
    site.rota("kill", holder)
    site.rota("wait", victim, "--for", "running")
    series = scrape(site)
    assert series[longest] == 0
    assert series['rota_queue_wait_seconds_count{queue="spare"}'] == 1
    assert series['rota_queue_wait_seconds_bucket{queue="spare",le="1"}'] == 0
    assert series['rota_queue_booked_cpus{queue="spare",preemptible="true"}'] == 1

    (site.root / "config.yaml").write_text("queues: {default: {}}")
    site.controller.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "reloaded" in site.controller.messages(), "the reload")
    assert longest in scrape(site)
    site.rota("kill", victim, paused)
    wait_until(lambda: "spare" not in metrics_text(site), "the queue's series to go")


def test_use_is_measured_through_an_agent(make_site):
    site = make_site(local_node=False, config=QUOTAS)
    use_mock_nvml(site)
    site.add_agent("a", cpus=4, gpus=3)
    submit(site, "--gpus", 1, command=SPIN, until="running")
    submit(site, "--gpus", 2, "--queue", "spare", until="running")

    series = scrape_until(site, 'rota_queue_used_cpus{queue="default"}', lambda cpus: cpus > 0.1)
    assert series['rota_queue_used_cpus{queue="default"}'] < 1.2
    assert series['rota_queue_used_cpus{queue="spare"}'] < 0.1
    assert series['rota_queue_used_gpus{queue="default"}'] == 0.75
    assert series['rota_queue_used_gpu_memory_bytes{queue="default"}'] == 30 << 30
    assert series['rota_queue_idle_gpus{queue="default"}'] == 0
    assert series['rota_queue_idle_gpus{queue="spare"}'] == 1, "one that does not tell is not idle"


def test_a_scrape_does_not_wait_for_a_frozen_agent(make_site):
    site = make_site(local_node=False)
    agent = site.add_agent("a", cpus=1)
    submit(site, until="running")
    agent.process.send_signal(signal.SIGSTOP)
    assert scrape(site)['rota_nodes{state="ready"}'] == 1
    assert site.json("top")["holders"][0].get("memory") is None
    agent.process.send_signal(signal.SIGCONT)
    wait_until(lambda: site.json("top")["holders"][0].get("memory") is not None, "figures")


@pytest.mark.parametrize(
    ("kind", "figures"), [("old", [None, None, None, None]), ("wild", [0, 2**48, 1, 0])]
)
def test_an_old_or_wild_agent_stays_connected(make_site, kind, figures):
    site = make_site(local_node=False)
    script = REPOSITORY / "test/python/pretend_agent.py"
    credential = site.credential("--node", "pretend")
    subprocess.Popen([sys.executable, script, site.address, credential, kind])
    wait_until(lambda: site.json("nodes"), "the agent")
    submit(site, "--gpus", 1, until="running")

    (holder,) = site.json("top")["holders"]
    assert [holder[name] for name in ("cpu", "memory", "gpu", "gpuMemory")] == figures
    assert scrape(site)['rota_events_total{type="NodeUnreachable"}'] == 0
    assert "warning" not in site.controller.messages()


def test_an_idle_loop_has_no_lag(site):
    # The time before the signal is the subject of the test.
    busy = scrape(site)["rota_loop_lag_seconds_sum"]
    time.sleep(1.5)
    site.controller.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "nothing to reload" in site.controller.messages(), "the signal")
    assert 0 < scrape(site)["rota_loop_lag_seconds_sum"] - busy < 1


def test_each_alert_fires_in_its_cases_and_says_what_to_do():
    for words in (["check", "config", "prometheus.yml"], ["test", "rules", "alerts-test.yml"]):
        subprocess.run([program("promtool"), *words], cwd=MONITORING, check=True)
    alerts = re.findall(r"- alert: (\w+)", alert_rules())
    cases = (MONITORING / "alerts-test.yml").read_text()
    outcomes = set(re.findall(r'alertname="(\w+)".*\n.*\n.*exp_samples: \[(.)', cases))
    assert outcomes == {(alert, outcome) for alert in alerts for outcome in "{]"}
    assert alert_rules().count(" action: ") == len(alerts)
    manual = (REPOSITORY / "docs/metrics.md").read_text()
    assert set(re.findall(r"`(Rota[A-Z]\w+)`", manual)) == set(alerts)


class Prometheus:
    """With the shipped config and rules, at a quicker pace."""

    def __init__(self, folder, target):
        config = (MONITORING / "prometheus.yml").read_text().replace("15s", "500ms")
        config = config.replace("127.0.0.1:9464", target)
        config = config.replace("alerts.yml", str(MONITORING / "alerts.yml"))
        (folder / "prometheus.yml").write_text(config)
        log = folder / "prometheus.log"
        with log.open("w") as messages:
            words = [program("prometheus"), "--config.file=prometheus.yml"]
            words += ["--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:0"]
            subprocess.Popen(words, cwd=folder, env={}, stderr=messages)
        wait_until(lambda: "Server is ready" in log.read_text(), "Prometheus")
        listening = r'msg="Listening on".* address=(\S+)'
        self.address = wait_until(lambda: re.search(listening, log.read_text()), "its port")[1]

    def query(self, expression):
        """The labels of each series that has a number."""
        query = urllib.parse.urlencode({"query": expression})
        found = json.loads(get(f"http://{self.address}/api/v1/query?{query}"))["data"]["result"]
        return [each["metric"] for each in found if math.isfinite(float(each["value"][1]))]

    def firing(self):
        return {alert["alertname"] for alert in self.query('ALERTS{alertstate="firing"}')}


def test_prometheus_sees_a_node_loss_and_feeds_the_grafana_dashboard(make_site, refusing_cluster):
    site = make_site(
        local_node=False, config=QUOTAS, args=["--node-timeout", "2s", *refusing_cluster]
    )
    target = site.json("status")["http"]
    prometheus = Prometheus(site.root, target)
    use_mock_nvml(site)
    doomed = site.add_agent("doomed", cpus=2, gpus=1)
    wait_until(lambda: prometheus.query("rota_build_info"), "a first scrape")
    job = submit(site, "--gpus", 1, until="running")
    site.add_agent("spare", cpus=2, gpus=1)
    wait_until(lambda: prometheus.query("rota_queue_used_gpus == 0.75"), "the GPU's figures")
    assert prometheus.firing() == set()

    doomed.kill()
    wait_until(lambda: "RotaNodeLost" in prometheus.firing(), "the alert")
    wait_until(lambda: site.json("show", job)["pods"][0]["node"] == "spare", "the job to move")

    dashboard = json.loads((MONITORING / "grafana.json").read_text())
    queries = [each["expr"] for panel in dashboard["panels"] for each in panel.get("targets", [])]
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            queries.append(f"count by ({label}) ({series}) unless on ({label}) vector(1)")
    assert len(queries) > 30
    for query in queries:
        filled = query.replace("$instance", target).replace("$queue", ".*")
        filled = filled.replace("$__rate_interval", "1m")
        wait_until(lambda filled=filled: prometheus.query(filled), query)

    site.add_agent("doomed", cpus=2, gpus=1)
    wait_until(lambda: not prometheus.firing(), "the alert to end")
