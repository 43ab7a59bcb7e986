"""The floor: what starting processes costs with no controller at all."""

from .harness import SLOTS, Batch, Peer


class Floor(Peer):
    name = "floor"

    def version(self) -> str:
        return self.call("xargs", "--version").splitlines()[0]

    def start(self) -> None:
        pass

    def batches(self) -> list[Batch]:
        def xargs(jobs: int) -> None:
            self.call("xargs", f"-P{SLOTS}", "-n1", "/bin/true", stdin="x\n" * jobs)

        return [Batch("jobs", xargs, 5_000)]
