"""NIXL's own Python agent, with no kvbridge code. It speaks the lines of plain_agent.c."""

import ctypes
import mmap
import os
import sys
import time

import numpy as np
from nixl_cu12._api import nixl_agent, nixl_agent_config


def fill(seed):
    buffer[:] = (np.arange(buffer.size) % 251 + int(seed)) % 256
    return ""


def hide(offset):
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(buffer.ctypes.data + int(offset)), 1, 0)
    return ""


def load(metadata):
    return os.fsdecode(agent.add_remote_agent(bytes.fromhex(metadata)))


def send(name, text):
    agent.send_notif(name, text.encode())
    return ""


def receive():
    while not received:
        for sender, messages in agent.get_new_notifs().items():
            received.extend(f"{sender} {message.decode()}" for message in messages)
        time.sleep(0.0002)
    return received.pop(0)


# NIXL logs to standard output.
answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(2, 1)
sys.stdin.reconfigure(encoding="utf-8")

received = []
buffer = np.frombuffer(mmap.mmap(-1, int(sys.argv[2]), mmap.MAP_PRIVATE), np.uint8)
fill(0)
agent = nixl_agent(sys.argv[1], nixl_agent_config(enable_listen_thread=False, backends=["UCX"]))
agent.register_memory([(buffer.ctypes.data, buffer.size, 0, "")], "DRAM")
print(buffer.ctypes.data, agent.get_agent_metadata().hex(), file=answers, flush=True)
commands = {"fill": fill, "hide": hide, "load": load, "send": send, "receive": receive}
for line in sys.stdin:
    command, *arguments = line.rstrip("\n").split(" ", 2)
    print(commands[command](*arguments), file=answers, flush=True)
os._exit(0)
