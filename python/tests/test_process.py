"""A process that hosts the JVM behaves as plain Python does. Each test runs a fresh one."""

import signal
from pathlib import Path

import pytest
from support import run_python

BLOCKED = """
bridge = kb.Bridge("127.0.0.1:0")
lease = bridge.adopt([bytearray(128)], block_bytes=64).claim([0])
grant = bridge.grant_read(lease.view, timeout=3600)
"""

# The JVM raises SIGSEGV for itself at unforeseeable times. A call on null, made here through JNI, raises one at once.
JVM_FAULTS = """
def make_the_jvm_fault():
    import ctypes
    from kvbridge import _jvm
    jvm, _ = _jvm._started.result()
    env = ctypes.c_void_p()
    _jvm._call(jvm, 6, ctypes.c_int32, ctypes.pointer(env), ctypes.c_int32(21 << 16))  # GetEnv
    def jni(position, *arguments):
        return ctypes.c_void_p(_jvm._call(env.value, position, ctypes.c_void_p, *arguments))
    uuid = jni(6, ctypes.c_char_p(b"java/util/UUID"))  # FindClass
    method = jni(113, uuid, ctypes.c_char_p(b"fromString"), ctypes.c_char_p(b"(Ljava/lang/String;)Ljava/util/UUID;"))
    jni(116, uuid, method, ctypes.pointer(ctypes.c_void_p()))  # UUID.fromString(null)
    assert _jvm._call(env.value, 228, ctypes.c_uint8)  # ExceptionCheck
    jni(17)  # ExceptionClear
"""


def test_import_starts_nothing_and_a_fork_before_the_start_works(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
        assert "libjvm" not in open("/proc/self/maps").read() and threading.active_count() == 1
        if os.fork() == 0:
            print(kb.Bridge().healthy)
        else:
            os.wait()
        """,
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "True\n", "")


def test_signals_reach_python_during_a_wait(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
def leave(number, frame):
    raise SystemExit(signal.Signals(number).name)
others = [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2]
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in others:
    signal.signal(number, leave)
"""
        + BLOCKED
        + """
for number in [signal.SIGINT, *others]:
    try:
        threading.Timer(0.02, os.kill, (os.getpid(), number)).start()
        grant.wait()
    except (KeyboardInterrupt, SystemExit) as error:
        print(str(error) or "Ctrl-C")
print(grant.poll())
""",
    )
    assert ran.stdout.split() == ["Ctrl-C", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "None"], ran.stderr


def test_ctrl_c_during_the_start_leaves_the_jvm_usable(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
        def interrupt_once_loaded():
            while "libjvm" not in open("/proc/self/maps").read():
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Thread(target=interrupt_once_loaded).start()
            kb.Gate()
            threading.Event().wait()
        except KeyboardInterrupt:
            print(kb.Bridge().healthy)
        """,
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "True\n", "")


@pytest.mark.parametrize(
    ("before", "after", "traceback"),
    [
        ("", "", False),
        ("faulthandler.enable()", "", True),
        ("", "faulthandler.enable()", True),
        ("faulthandler.enable()", "faulthandler.disable()", False),
    ],
)
def test_faulthandler_sees_real_faults_and_none_of_the_jvms(
    tmp_path: Path, before: str, after: str, traceback: bool
) -> None:
    ran = run_python(
        tmp_path,
        f"""
import ctypes, faulthandler, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
{JVM_FAULTS}
{before}
kb.Gate()
{after}
make_the_jvm_fault()
print(faulthandler.is_enabled(), flush=True)
ctypes.string_at(8)
""",
    )
    assert (ran.returncode, ran.stdout) == (-signal.SIGSEGV, f"{traceback}\n")
    assert ("in string_at" in ran.stderr) == traceback
    assert not list(tmp_path.glob("hs_err*"))


def test_the_main_thread_keeps_its_whole_stack(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
        import ctypes, resource
        kb.Gate()
        here = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "__libc_stack_end").value
        limit = min(resource.getrlimit(resource.RLIMIT_STACK)[0] % (1 << 64), 256 << 20)
        guards = [
            int(line.split()[0].split("-")[1], 16) for line in open("/proc/self/maps") if line.split()[1] == "---p"
        ]
        print(here - max(end for end in guards if end < here) > 0.9 * limit)
        sys.setrecursionlimit(100_000)
        nested = []
        for _ in range(15_000):
            nested = [nested]
        try:
            repr(nested)
        except RecursionError:  # Since 3.12, Python limits its C recursion by itself.
            pass
        print(kb.Bridge().healthy)
        """,
    )
    assert (ran.returncode, ran.stdout) == (0, "True\nTrue\n"), ran.stderr


def test_a_thread_with_a_tiny_stack_is_refused_and_the_packages_own_threads_still_work(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
        import asyncio
        threading.stack_size(64 << 10)
        def call():
            try:
                kb.Gate()
            except kb.StateError as error:
                print("stack_size" in str(error))
        thread = threading.Thread(target=call)
        thread.start()
        thread.join()
        async def copy():
            bridge = kb.Bridge()
            view = bridge.allocate(1, 64, 2).claim([0, 1]).view
            gate = kb.Gate.after(lambda: time.sleep(0.2))
            return await bridge.copy(view.blocks([0]).after(gate), view.blocks([1]))
        print(asyncio.run(copy()).succeeded, threading.stack_size() >> 10)
        """,
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "True\nTrue 64\n", "")


def test_a_forked_child_is_refused_and_a_spawned_one_works(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
        import multiprocessing

        def read(ticket):
            memory = bytearray(5)
            bridge = kb.Bridge()
            bridge.read(ticket, bridge.adopt([memory], block_bytes=5).claim([0]).view).result()
            print(memory.decode())

        if __name__ == "__main__":
            bridge = kb.Bridge("127.0.0.1:0")
            grant = bridge.grant_read(bridge.adopt([bytearray(b"hello")], block_bytes=5).claim([0]).view, timeout=600)
            gate = kb.Gate()
            if os.fork() == 0:
                for use in (kb.Bridge, bridge.dump, grant.wait, gate.open, bridge.close, lambda: kb.Gpu.open("cuda")):
                    try:
                        use()
                    except kb.StateError as error:
                        print("spawn" in str(error))
                del grant
                sys.exit(7)
            print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
            child = multiprocessing.get_context("spawn").Process(target=read, args=(grant.ticket,))
            child.start()
            child.join()
            print(child.exitcode, grant.wait().succeeded)
        """,
    )
    assert (ran.returncode, ran.stdout.split(), ran.stderr) == (0, ["True"] * 6 + ["7", "hello", "0", "True"], "")


def test_exit_is_clean_with_copies_running_and_a_call_blocked(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        BLOCKED
        + """
threading.Thread(target=grant.wait, daemon=True).start()
source, destination = (bridge.adopt([bytearray(32 << 20)], block_bytes=1 << 20) for _ in range(2))
for block in range(32):
    bridge.read(bridge.grant_read(source.claim([block]).view).ticket, destination.claim([block]).view)
sys.exit(3)
""",
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (3, "", "")


def test_quarantined_memory_is_not_freed_even_at_exit(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
        class Memory(bytearray):
            def __del__(self, write=os.write):
                write(1, bytes(self))
        for name in (b"proven", b"unproven"):
            bridge = kb.Bridge(grace=0.01, drain_timeout=0.05)
            lease = bridge.adopt([Memory(name)], block_bytes=len(name)).claim([0])
        lease.writing()
        del bridge, lease
        """,
    )
    assert (ran.returncode, ran.stdout) == (0, "proven")
    assert "quarantine" in ran.stderr


def test_the_jvm_can_start_on_any_thread_and_leaves_the_locale_alone(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
        import locale
        before = locale.setlocale(locale.LC_ALL)
        threads = [threading.Thread(target=kb.Bridge) for _ in range(4)]
        for step in ("start", "join"):
            for thread in threads:
                getattr(thread, step)()
        print(kb.Bridge().healthy, locale.setlocale(locale.LC_ALL) == before)
        """,
        LC_ALL="C.UTF-8",
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "True True\n", "")


def test_a_jvm_that_cannot_start_raises_each_time(tmp_path: Path) -> None:
    ran = run_python(
        tmp_path,
        """
        for _ in range(2):
            try:
                kb.Bridge()
            except kb.UnavailableError as error:
                print("KVBRIDGE_JAVA_OPTIONS" in str(error))
        """,
        KVBRIDGE_JAVA_OPTIONS="-XX:+NoSuchFlag",
    )
    assert (ran.returncode, ran.stdout) == (0, "True\nTrue\n")
    assert "NoSuchFlag" in ran.stderr


def test_warming_up_loads_the_code_of_every_host_path(tmp_path: Path) -> None:
    ran = run_python(tmp_path, "kb.warm_up()", KVBRIDGE_JAVA_OPTIONS="-Xlog:class+load:file=loaded")
    assert (ran.returncode, ran.stderr) == (0, "")
    loaded = (tmp_path / "loaded").read_text()
    for name in ("TcpPipe", "RingPipe", "PullReceiver"):
        assert f".{name} " in loaded
