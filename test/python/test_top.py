"""`rota top`, on a terminal and off one."""

import fcntl
import os
import re
import select
import signal
import subprocess
import termios
import unicodedata

import pytest
from cluster import PROGRAMS, wait_until
from monitoring_kit import SPIN, submit, use_mock_nvml

import rota

HOARD = ["sh", "-c", "{ head -c 64000000 /dev/zero; sleep 600; } | tail -n 1"]
LEAVES_SCREEN = b"\x1b[?25h\x1b[?1049l"


class Terminal:
    """Runs `rota top`, and knows the few escapes that it writes."""

    def __init__(self, site, rows=30, columns=100, shell=False):
        self.master, self.slave = os.openpty()
        self.mode = termios.tcgetattr(self.slave)
        self.resize(rows, columns)
        self.output = b""
        top = [PROGRAMS / "rota", "top", "--interval", "100ms"]
        self.process = subprocess.Popen(
            ["bash", "--norc", "--noediting", "-i"] if shell else top,
            env={**site.env, "TERM": "xterm"},
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def resize(self, rows, columns):
        self.rows = rows
        termios.tcsetwinsize(self.master, (rows, columns))

    def press(self, keys):
        os.write(self.master, keys.encode())

    def lines(self):
        """Of the last whole frame that fills the window."""
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 1 << 16)
        for frame in reversed(self.output.decode(errors="replace").split("\x1b[1H")[1:]):
            lines = re.split(r"\x1b\[\d+H", re.sub(r"\x1b\[(K|\d+m)", "", frame))
            if len(lines) == self.rows:
                return lines
        return []

    def shows(self, pattern):
        return wait_until(lambda: re.search(pattern, "\n".join(self.lines())), pattern)

    def ends(self):
        wait_until(lambda: self.lines() is not None and self.process.poll() is not None, "the end")
        self.lines()
        assert self.output.endswith(LEAVES_SCREEN)
        assert termios.tcgetattr(self.slave) == self.mode
        return self.process.returncode


def test_one_frame_has_use_against_request_and_reasons(make_site):
    site = make_site(local_node=False, config="queues: {default: {quota: {gpu: 6}}}")
    use_mock_nvml(site)
    site.add_agent("rack-1", cpus=3, gpus=1)
    spinner = submit(site, "--name", "spinner", "--gpus", 1, command=SPIN, until="running")
    hoarder = submit(site, "--name", "hoarder", "--memory", "1Gi", command=HOARD, until="running")
    waiter = submit(site, "--name", "waiter", "--gpus", 1)

    def measured():
        use = {holder["job"]: holder for holder in site.json("top")["holders"]}
        return (use[hoarder].get("memory") or 0) > 60e6 and use[spinner]["cpu"] > 0.1 and use

    use = wait_until(measured, "figures")
    assert (use[spinner]["gpu"], use[spinner]["gpuMemory"]) == (0.75, 30 << 30)
    text = site.rota("top", "--sort", "memory")
    assert "\x1b" not in text
    assert re.search(r"default +2 +1 +[\d.]+/2/- +\d+Mi/1Gi/- +0.75/1/6\n", text), text
    assert re.search(r"rack-1 +ready +2 +[\d.]+/2/3 .* 0.75/1/1\n", text), text
    assert re.search(rf"\n{hoarder} +hoarder .* \d+Mi/1Gi .*\n{spinner} +spinner .* 0.75/1 ", text)
    assert re.search(rf"\n{waiter} +waiter .* {site.json('why', waiter)['reason']}: ", text), text


def test_a_booking_is_measured_through_its_worker(site):
    def hoard():
        import builtins
        import time

        builtins.kept = b"x" * 100_000_000
        time.sleep(600)

    executor = rota.Executor()
    executor.submit(hoard)
    try:
        holders = wait_until(
            lambda: [h for h in site.json("top")["holders"] if (h.get("memory") or 0) > 100e6],
            "the worker's memory",
        )
        assert [holder["role"] for holder in holders] == ["booking"]
    finally:
        site.rota("kill", *[job["id"] for job in site.json("list")])
        executor.shutdown(wait=False, cancel_futures=True)


def test_it_refreshes_scrolls_and_follows_the_window(site):
    terminal = Terminal(site)
    terminal.shows("Jobs: none")
    submit(site, "--name", "first", until="running")
    terminal.shows(r"\n1 +first ")
    for _ in range(55):
        submit(site, "--cpus", 2)
    terminal.shows(r"Waiting, the oldest 50 of 55 +\[1-\d+ of 50\]\n.*\n2 ")

    terminal.press("s")
    terminal.shows("> Running .* by memory")
    terminal.press("\t\x1b[B\x1b[Bk")
    terminal.shows(r"> Waiting.*\[2-\d+ of 50\]\n.*\n3 ")
    terminal.press("zG")
    terminal.shows(r"\[27-50 of 50\]")

    for rows, columns in ((10, 40), (2, 5), (1, 1), (50, 200)):
        terminal.resize(rows, columns)
        lines = wait_until(terminal.lines, "a frame of that size")
        assert max(map(len, lines)) <= columns
    terminal.press("q")
    assert terminal.ends() == 0


def test_it_can_be_suspended(site):
    terminal = Terminal(site, shell=True)
    terminal.press("rota top\n")
    terminal.shows("q quit")
    terminal.press("\x1a")
    wait_until(lambda: terminal.lines() and b"Stopped" in terminal.output, "the shell's notice")
    assert LEAVES_SCREEN in terminal.output
    terminal.output = b""
    terminal.press("fg\n")
    terminal.shows("q quit")


def test_names_are_text(site):
    wide = "漢" * 30
    for name in ("\u202e\u009b31m", wide):
        submit(site, "--name", name, until="running")
    terminal = Terminal(site, columns=23)
    terminal.shows(r"\\u202e\\u009b31m")
    terminal.shows("漢~")
    for line in terminal.lines():
        assert line.isprintable()
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= 23
    assert "\u202e" not in site.rota("top") + site.rota("top", "--json")


def test_it_rides_out_a_restart(site):
    terminal = Terminal(site)
    terminal.shows("Jobs: none")
    site.kill_controller()
    terminal.shows("Trying again")
    site.start_controller()
    submit(site, "--name", "afterwards", until="running")
    terminal.shows(r"(?s)afterwards.*q quit")


@pytest.mark.parametrize("how", ["q", "\x03", signal.SIGTERM], ids=repr)
def test_it_gives_the_terminal_back_though_the_controller_hangs(site, how):
    terminal = Terminal(site)
    terminal.shows("q quit")
    site.controller.process.send_signal(signal.SIGSTOP)
    if isinstance(how, str):
        terminal.press(how)
        assert terminal.ends() == 0
    else:
        terminal.process.send_signal(how)
        assert terminal.ends() == -how


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--interval", "1ms"], 2, "from 100ms"),
        (["--sort", "size"], 2, "memory"),
        ([], 3, "rota up"),
    ],
)
def test_errors_say_what_to_try(flags, code, words):
    done = subprocess.run([PROGRAMS / "rota", "top", *flags], capture_output=True, text=True)
    assert done.returncode == code
    assert words in done.stderr
