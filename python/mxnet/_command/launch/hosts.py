"""Hostfiles, and how many ranks each machine gets."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from ..console import Failure, Misuse
from ..options import decode_text

_NAME = r"(\w[\w.-]*@)?\w[\w.-]*"


@dataclass(frozen=True)
class Host:
    name: str  # As ssh takes it, so it may begin with `user@`.
    slots: int = 1
    max_slots: int | None = None
    port: int | None = None

    @property
    def address(self) -> str:
        return self.name.rpartition("@")[2]

    def __str__(self) -> str:
        """Its line in a hostfile for Open MPI."""
        return f"{self.name} slots={self.slots}" + (f" port={self.port}" if self.port else "")


def _parse(line: str, place: str) -> Host:
    name, *fields = re.sub(r"\s*=\s*", "=", line).split()
    if paired := re.fullmatch(rf"(?P<host>{_NAME}):(?P<number>\d+)", name):
        host, number = paired["host"], paired["number"]
        raise Failure(
            f"{place}: {name} is ambiguous; write `{host} slots={number}` for that many ranks, or "
            f"`{host} port={number}` for ssh's port"
        )
    if not re.fullmatch(_NAME, name, re.ASCII):
        raise Failure(f"{place}: {name!r} is not a host's name or IPv4 address")
    numbers = {}
    for field in fields:
        found = re.fullmatch(r"(slots|max[-_]slots|port)=(0*[1-9][0-9]{0,5})", field.lower())
        if not found:
            raise Failure(
                f"{place}: got {field!r}; expected slots=N, max_slots=N or port=N, with N above 0"
            )
        numbers[found[1].replace("-", "_")] = int(found[2])
    numbers.setdefault("slots", numbers.get("max_slots", 1))
    return Host(name, **numbers)


def read_hosts(path: str) -> list[Host]:
    """The machines in the file's order. One that is named again adds up its slots."""
    text = decode_text(Path(path).read_bytes())
    hosts: dict[str, Host] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not (content := line.partition("#")[0].strip()):
            continue
        host = _parse(content, f"{path}, line {number}")
        if earlier := hosts.get(host.address):
            if replace(host, slots=earlier.slots) != earlier:
                raise Failure(f"{path}, line {number}: {host.address} had other settings before")
            host = replace(host, slots=earlier.slots + host.slots)
        hosts[host.address] = host
    if not hosts:
        raise Failure(f"{path} names no machine; expected one on each line")
    return list(hosts.values())


def place(ranks: int | None, hosts: list[Host]) -> list[Host]:
    """The machines that get ranks, with a slot for each. Slots fill in order, again and again."""
    left = sum(host.slots for host in hosts) if ranks is None else ranks
    wanted, counts = left, [0] * len(hosts)
    while left > 0:
        before = left
        for index, host in enumerate(hosts):
            taken = min(left, host.slots, (host.max_slots or wanted) - counts[index])
            counts[index] += taken
            left -= taken
        if left == before:
            raise Misuse(f"the hostfile's max_slots allow {sum(counts)} ranks, not {wanted}")
    return [replace(host, slots=count) for host, count in zip(hosts, counts, strict=True) if count]
