"""Where the controller is, and the sockets that lead there."""

from __future__ import annotations

import os
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rota.errors import BadCredential, Invalid, NoController, RotaError

if TYPE_CHECKING:
    import ssl

CONTROLLER_NAME = "rota-controller"
CONNECT_TIMEOUT = 10.0

_SOCKET = "rota.sock"
_SYSTEM_HOME = Path("/var/lib/rota")
_LONGEST_SOCKET_PATH = 107
_SECONDS_BETWEEN_PROBES = 3
_SILENCE_LIMIT_MS = 30_000
_REMOTE_HINT = (
    "Give the controller's HOST:PORT as `address` or ROTA_ADDRESS, and a file from\n"
    "`rota credential create --user NAME` as `credential` or ROTA_CREDENTIAL."
)
_ALERTS = {
    "CERTIFICATE_REQUIRED": "it has no certificate",
    "UNKNOWN_CA": "another CA signed it",
    "DECRYPT_ERROR": "another CA signed it",
    "CERTIFICATE_REVOKED": "it has been revoked",
    "CERTIFICATE_EXPIRED": "it has expired",
    "UNSUPPORTED_CERTIFICATE": "it is a node's credential, not a user's",
    "BAD_CERTIFICATE": "it has no record of issuing it",
}


@dataclass(frozen=True)
class Target:
    """Either a home, or an address with a credential."""

    home: Path | None = None
    address: tuple[str, int] | None = None
    credential: Path | None = None

    @classmethod
    def find(
        cls,
        home: str | os.PathLike[str] | None = None,
        address: str | None = None,
        credential: str | os.PathLike[str] | None = None,
    ) -> Target:
        """Takes what is not given from the environment, as `rota` does."""
        # Most likely an unset variable, and the default would be another controller.
        if "" in (home, address):
            raise Invalid("the controller's home or address cannot be empty")
        if home is not None:
            if address or credential:
                raise Invalid("give either a home, or an address and a credential")
            return cls(home=Path(home).absolute())
        address = address or os.environ.get("ROTA_ADDRESS")
        if not address:
            if credential:
                raise Invalid("a credential needs the controller's address", _REMOTE_HINT)
            return cls(home=_default_home().absolute())
        credential = credential or os.environ.get("ROTA_CREDENTIAL")
        if not credential:
            raise BadCredential(f"the controller at {address} needs a credential", _REMOTE_HINT)
        return cls(address=_parse_address(address), credential=Path(credential).absolute())

    def __str__(self) -> str:
        """Follows "the controller"."""
        return f"at {address_text(*self.address)}" if self.address else f"in {self.home}"

    def connect_socket(self, name: str = _SOCKET) -> socket.socket:
        """A blocking socket: the home's of that name, or TCP before TLS. Raises NoController."""
        try:
            if self.address:
                return _connect_tcp(self.address)
            assert self.home is not None
            return _connect_unix(self.home, name)
        except OSError as error:
            raise self.unreachable(error) from None

    def unreachable(self, cause: OSError | str) -> NoController:
        if self.address:
            hint = "The address must be where rotad listens; `rota status` there shows that."
        else:
            hint = "Start one with `rota up`, or set ROTA_HOME to the home of one that runs."
            if isinstance(cause, FileNotFoundError | ConnectionRefusedError):
                return NoController(f"no controller is running {self}", hint)
        return NoController(f"cannot reach the controller {self}: {cause}", hint)

    def ssl_context(self) -> ssl.SSLContext:
        """For a server named CONTROLLER_NAME. Raises BadCredential."""
        import ssl

        assert self.credential is not None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        # Or a user who is named like the controller would pass for it.
        context.hostname_checks_common_name = False
        heading = "-----BEGIN CERTIFICATE-----"
        try:
            _, *certificates = self.credential.read_text("ascii").split(heading)
            if len(certificates) < 2:
                raise ValueError("it lacks its own or the CA's certificate")
            context.load_cert_chain(self.credential, password="")
            context.load_verify_locations(cadata=heading + certificates[-1])
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise BadCredential(
                f"cannot use the credential {self.credential}: {cause}",
                "It must be all that `rota credential create` printed.",
            ) from None
        return context

    def refusal_of(self, error: ssl.SSLError) -> RotaError | None:
        """The error for a failure of TLS that trying again cannot mend."""
        import ssl

        if isinstance(error, ssl.SSLCertVerificationError):
            return BadCredential(
                f"what answers {self} is not the controller that issued {self.credential} "
                f"({error.verify_message})",
                "Check the address, or get a credential from that controller's admin.",
            )
        alert = str(getattr(error, "reason", "")).partition("_ALERT_")[2]
        if alert not in _ALERTS:
            return None
        return BadCredential(
            f"the controller {self} refused {self.credential}: {_ALERTS[alert]}",
            "An admin can make another with `rota credential create --user NAME`.",
        )


def address_text(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _default_home() -> Path:
    if home := os.environ.get("ROTA_HOME"):
        return Path(home)
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    personal = (state if state.is_absolute() else Path.home() / ".local/state") / "rota"
    if not os.path.exists(personal / _SOCKET) and os.path.exists(_SYSTEM_HOME / _SOCKET):
        return _SYSTEM_HOME
    return personal


def _parse_address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    bracketed = host.startswith("[") and host.endswith("]")
    host = host[1:-1] if bracketed else host
    is_host = host and not set(host) & set(",/ []" if bracketed else ",/ []:")
    if not (is_host and port.isdecimal() and int(port) <= 65535):
        raise Invalid(f'"{text}" is not HOST:PORT, such as 10.0.0.1:7450', _REMOTE_HINT)
    return host, int(port)


def _connect_tcp(address: tuple[str, int]) -> socket.socket:
    connection = socket.create_connection(address, CONNECT_TIMEOUT)
    connection.settimeout(None)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (
        (socket.TCP_NODELAY, 1),
        (socket.TCP_KEEPIDLE, _SECONDS_BETWEEN_PROBES),
        (socket.TCP_KEEPINTVL, _SECONDS_BETWEEN_PROBES),
        (socket.TCP_USER_TIMEOUT, _SILENCE_LIMIT_MS),
    ):
        connection.setsockopt(socket.IPPROTO_TCP, option, value)
    return connection


def _connect_unix(home: Path, name: str) -> socket.socket:
    if len(os.fsencode(home / name)) > _LONGEST_SOCKET_PATH:
        directory = os.open(home, os.O_PATH | os.O_DIRECTORY)
        try:
            return _connect_unix(Path(f"/proc/self/fd/{directory}"), name)
        finally:
            os.close(directory)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(None)
        connection.connect(str(home / name))
    except BaseException:
        connection.close()
        raise
    return connection
