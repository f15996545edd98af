"""Finds, starts and stops a home's local servers. `start.lock` serialises these across commands."""

import json
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version

from filelock import FileLock
from pydantic import SecretStr

from insightflow.auth.owner import load_owner_token
from insightflow.cli.output import error_console
from insightflow.cli.process_registry import ProcessRegistry, ProcessSlot, ServerAddress
from insightflow.client import Client
from insightflow.db.home import prepare_home
from insightflow.errors import Away, Conflict, Unavailable
from insightflow.processes import DETACHED_POPEN_OPTIONS
from insightflow.settings import Settings

_TIMEOUT_SECONDS = 180
_POLL_SECONDS = 0.05


def hash_settings(settings: Settings) -> dict[str, str]:
    """Hash each server setting, so that a change can be detected without storing secrets."""

    def serialize_value(value: object) -> str:
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    return {
        name: sha256(json.dumps(value, default=serialize_value, sort_keys=True).encode()).hexdigest()
        for name, value in settings.model_dump(exclude={"url", "token"}).items()
    }


class LocalServer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._home = prepare_home(settings.home)
        self._log_path = self._home / "server.log"
        self.registry = ProcessRegistry(self._home)
        self.start_lock = FileLock(self._home / "start.lock", thread_local=False)

    def get_client(self) -> Client:
        """Return a client of a ready server, starting or restarting the server if necessary."""
        with self.start_lock:
            server = self._find_server()
            if server and self._is_outdated(server[0]):
                server[1].close()
                self._stop_processes([self.registry.exclusive_slot], wait_for_turns=True)
                server = None
            return (server or self._start_server())[1]

    def stop_all(self) -> bool:
        """Stop every local server and worker. Return False if none was running."""
        with self.start_lock:
            return self._stop_processes(self.registry.list_locked_slots(), wait_for_turns=False)

    def stop_background_server(self) -> None:
        """Stop the background server. Raise Conflict if any other server holds the home exclusively."""
        with self.start_lock:
            address = self._wait_for_address(self.registry.exclusive_slot)
            if address and not (address.background and address.is_local):
                raise Conflict(
                    f"A server for {self._home} already runs at {address.url} (process {address.pid} on "
                    f"{address.machine}). Use that one, or run `insightflow stop` first. Several can share a "
                    "home when all have INSIGHTFLOW_DATABASE_URL and INSIGHTFLOW_QDRANT_URL."
                )
            self._stop_processes([self.registry.exclusive_slot], wait_for_turns=True)

    def _wait_for_address(self, slot: ProcessSlot) -> ServerAddress | None:
        """Return None if no process holds `slot`."""
        for _ in self._poll_until_timeout("start"):
            if not slot.is_locked():
                break
            if address := slot.read_address():
                return address
        return None

    def _find_server(self) -> tuple[ServerAddress, Client] | None:
        """Return a ready server, or None if the home is unused. Waits while one is starting or stopping."""
        for _ in self._poll_until_timeout("answer"):
            addresses = [slot.read_address() for slot in self.registry.list_locked_slots()]
            if not addresses:
                break
            usable = [address for address in addresses if address and address.is_local and not address.worker]
            for address in usable:
                if client := self._try_connect(address):
                    return address, client
            if all(addresses) and not usable:
                # A new server would take some of their jobs and run them with this command's settings.
                machines = ", ".join(sorted({address.machine for address in addresses if address}))
                raise Unavailable(
                    f"{self._home} is in use on {machines}, but no server for it runs on this machine. Set "
                    "INSIGHTFLOW_URL and INSIGHTFLOW_TOKEN (`insightflow token`), or run `insightflow serve`."
                )
        return None

    def _try_connect(self, address: ServerAddress) -> Client | None:
        client = Client(address.url, load_owner_token(self._home))
        try:
            client.health()
        except Away:
            client.close()
            return None
        except Unavailable:
            pass  # the store is down, which the next request will report
        return client

    def _is_outdated(self, address: ServerAddress) -> bool:
        """Whether a background server has another version or other settings, and so must restart."""
        changed = [
            name
            for name, digest in hash_settings(self._settings).items()
            if address.settings.get(name) != digest
        ]
        if not address.background:
            if ignored := [name for name in changed if name in self._settings.model_fields_set]:
                error_console.print(
                    f"The server at {address.url} keeps its own {_format_variable_names(ignored)}. "
                    "Restart `insightflow serve` to change that.",
                    style="yellow",
                )
            return False
        if address.settings["version"] != version("insightflow"):
            error_console.print("Restarting the background server, which is of another version.", style="dim")
            return True
        if changed:
            error_console.print(
                f"Restarting the background server: {_format_variable_names(changed)} changed.", style="dim"
            )
        return bool(changed)

    def _start_server(self) -> tuple[ServerAddress, Client]:
        with self._log_path.open("ab") as log:
            log_offset = log.tell()
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "insightflow.cli.server"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self._home,
                **DETACHED_POPEN_OPTIONS,
            )
        assert process.stdin
        # A pipe passes the exact settings, and keeps secrets out of the process list.
        with process.stdin:
            pickle.dump(self._settings, process.stdin)
        with error_console.status("Starting the server"):
            for _ in self._poll_until_timeout("start"):
                has_exited = process.poll() is not None
                if server := self._find_server():
                    return server
                if has_exited:
                    break
        log_lines = self._log_path.read_bytes()[log_offset:].decode(errors="replace").strip().splitlines()
        cause = log_lines[-1] if log_lines else f"It ended with status {process.returncode}."
        raise Unavailable(f"The server could not start. {cause}\nIts log is {self._log_path}.")

    def _stop_processes(self, slots: list[ProcessSlot], *, wait_for_turns: bool) -> bool:
        local_addresses = {
            slot: address for slot in slots if (address := self._wait_for_address(slot)) and address.is_local
        }
        if not local_addresses:
            return False
        with error_console.status("Stopping the server") as status:
            for address in local_addresses.values():
                # Unavailable means that the server is already shutting down.
                with Client(address.url, load_owner_token(self._home)) as client, suppress(Unavailable):
                    while not _request_shutdown(client, wait_for_turns):
                        status.update("Waiting for the server to finish a question")
                        time.sleep(0.5)
            for _ in self._poll_until_timeout("stop"):
                if not any(slot.is_locked() for slot in local_addresses):
                    break
        return True

    def _poll_until_timeout(self, operation: str) -> Iterator[None]:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(_POLL_SECONDS)
        address_files = ", ".join(str(slot.address_file) for slot in self.registry.list_locked_slots())
        raise Unavailable(
            f"The server did not {operation} within {_TIMEOUT_SECONDS} s. Its log is {self._log_path}. "
            f"It is safe to kill the process named in {address_files}."
        )


def _request_shutdown(client: Client, if_quiet: bool) -> bool:
    try:
        client.shutdown(if_quiet=if_quiet)
    except Conflict:
        return False
    return True


def _format_variable_names(names: list[str]) -> str:
    return ", ".join(f"INSIGHTFLOW_{name.upper()}" for name in names)
