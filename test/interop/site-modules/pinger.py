"""An engine that answers the event `ask` with a ping of the minions. It keeps a child, as engines may."""

import subprocess

import salt.client
import salt.utils.event


def start(answer, farewell):
    child = subprocess.Popen(["sleep", "3600"])
    bus = salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"], listen=True)
    try:
        bus.get_event(wait=0, tag="ask")
        returns = salt.client.get_local_client(mopts=__opts__).cmd("*", "test.ping", timeout=60)
        bus.fire_event({"returns": returns, "echo": __salt__["test.echo"]("hi")}, answer)
        child.wait()
    finally:
        open(farewell, "w").close()
