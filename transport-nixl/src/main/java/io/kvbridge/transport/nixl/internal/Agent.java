package io.kvbridge.transport.nixl.internal;

import static io.kvbridge.bindings.generated.nixl.nixl_h.*;
import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.generated.nixl.nixl_capi_agent_config_s;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.spi.Memory;
import io.kvbridge.spi.Pause;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.UUID;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One native agent with one backend. One thread uses it at a time, and releases its prepared lists before it
 * closes it.
 */
final class Agent implements AutoCloseable {
    /** How long the progress thread sleeps unless an event wakes it. At 0 it spins. */
    private static final long PROGRESS_DELAY_MICROS = 100_000;

    /**
     * How long a peer gets to connect back to an agent that has loaded it. Over RDMA, UCX cannot do without that handshake.
     * A peer on the same host can crash if the agent has gone by then, and NIXL does not say when it is over.
     */
    static final long HANDSHAKE_NANOS = 50_000_000;

    /** The head of the list of requests that are not released. */
    @Nullable
    ReadRequest newestRequest;

    private final MemorySegment handle;
    private boolean closed;
    private int destroyStatus;
    private int unloads;
    private long mayLeaveAtNanos = System.nanoTime();

    private Agent(MemorySegment handle) {
        this.handle = handle;
    }

    /** Peers remember a name for as long as they live, so no two agents ever share one. */
    static String freshName() {
        return "kvbridge-" + UUID.randomUUID();
    }

    /**
     * @param answers whether it answers peers by itself, on a thread of NIXL's; otherwise it works only when called
     */
    static Agent create(String name, Backend backend, boolean answers) throws IOException {
        // UCX may abort if it runs out of descriptors or threads half way.
        Shortage.requireHeadroom();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment config = nixl_capi_agent_config_s.allocate(arena);
            nixl_capi_agent_config_s.enable_prog_thread(config, answers);
            // NIXL's listener binds every interface, and hands the keys to whoever asks.
            nixl_capi_agent_config_s.enable_listen_thread(config, false);
            nixl_capi_agent_config_s.thread_sync(config, NIXL_CAPI_THREAD_SYNC_NONE());
            nixl_capi_agent_config_s.num_workers(config, 1);
            nixl_capi_agent_config_s.pthr_delay_us(config, PROGRESS_DELAY_MICROS);
            nixl_capi_agent_config_s.lthr_delay_us(config, PROGRESS_DELAY_MICROS);
            Agent agent = new Agent(Status.pointer(
                    "create an agent",
                    out -> nixl_capi_create_configured_agent(arena.allocateFrom(name), config, out)));
            try {
                agent.addBackend(backend, arena);
            } catch (IOException | RuntimeException | Error e) {
                agent.close();
                throw e;
            }
            return agent;
        }
    }

    MemorySegment handle() {
        if (closed) {
            throw new IllegalStateException("the NIXL agent is closed");
        }
        return handle;
    }

    void register(Regions regions) throws IOException {
        String advice = regions.location().gpu()
                ? "GPU memory; its backend needs support for this kind of GPU"
                : "host memory; over RDMA, raise the memlock limit (ulimit -l)";
        withList(
                regions,
                "register " + regions.bytes() + " bytes of " + advice,
                list -> nixl_capi_register_mem(handle(), list, NULL));
    }

    /** This stops no bytes. */
    void deregister(Regions regions) throws IOException {
        withList(regions, "deregister memory", list -> nixl_capi_deregister_mem(handle(), list, NULL));
    }

    /** How to connect to this agent, with no key. */
    byte[] address() throws IOException {
        return keysOf(Regions.NONE);
    }

    /** The keys of registered regions, for a peer that has loaded {@link #address}. */
    byte[] keysOf(Regions regions) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment blob = arena.allocate(ADDRESS);
            MemorySegment bytes = arena.allocate(JAVA_LONG);
            withList(
                    regions,
                    "export metadata",
                    list -> nixl_capi_get_local_partial_md(handle(), list, blob, bytes, NULL));
            try {
                return blob.get(ADDRESS, 0).reinterpret(bytes.get(JAVA_LONG, 0)).toArray(JAVA_BYTE);
            } finally {
                Libc.free(blob.get(JAVA_LONG, 0));
            }
        }
    }

    /** After a failure, what was loaded of that peer may be gone, and this agent may never load its name again. */
    void load(String peer, byte[] metadata) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment blob = arena.allocateFrom(JAVA_BYTE, metadata);
            MemorySegment name = Status.pointer(
                    "load the peer's metadata", out -> nixl_capi_load_remote_md(handle(), blob, metadata.length, out));
            mayLeaveAtNanos = System.nanoTime() + HANDSHAKE_NANOS;
            try {
                if (!Libc.text(name.address()).equals(peer)) {
                    throw new IOException("the peer's NIXL metadata names another agent than expected");
                }
            } finally {
                Libc.free(name.address());
            }
        }
    }

    /** How often a peer has been unloaded. */
    int unloads() {
        return unloads;
    }

    /** Drops all that was loaded of a peer. This stops no bytes, and leaves its prepared lists dangling. */
    void unload(String peer) throws IOException {
        unloads++;
        try (Arena arena = Arena.ofConfined()) {
            Status.check(nixl_capi_invalidate_remote_md(handle(), arena.allocateFrom(peer)), "drop a peer's metadata");
        }
    }

    /**
     * Once this has returned normally, nothing that the agent started moves a byte, except copies queued on a GPU.
     */
    @Override
    public void close() throws IOException {
        if (!closed) {
            while (newestRequest != null) {
                newestRequest.release();
            }
            Pause.nanos(mayLeaveAtNanos - System.nanoTime());
            destroyStatus = nixl_capi_destroy_agent(handle);
            closed = true;
        }
        // A destroy that failed cannot be tried again, and must not pass for a success when this is called again.
        Status.check(destroyStatus, "destroy an agent");
    }

    private void addBackend(Backend backend, Arena arena) throws IOException {
        MemorySegment parameters = Status.pointer("make a parameter list", out -> nixl_capi_create_params(out));
        try {
            for (Map.Entry<String, String> parameter : backend.parameters().entrySet()) {
                MemorySegment name = arena.allocateFrom(parameter.getKey());
                Status.check(
                        nixl_capi_params_add(parameters, name, arena.allocateFrom(parameter.getValue())),
                        "add a parameter");
            }
            nixl_capi_destroy_backend(Status.pointer(
                    "start its backend " + backend.plugin() + "; check its parameters, and that libplugin_"
                            + backend.plugin() + ".so is in NIXL's plugins folder or in NIXL_PLUGIN_DIR",
                    out -> nixl_capi_create_backend(handle, arena.allocateFrom(backend.plugin()), parameters, out)));
        } finally {
            nixl_capi_destroy_params(parameters);
        }
    }

    private static void withList(Regions regions, String attempt, ToIntFunction<MemorySegment> call)
            throws IOException {
        MemoryLocation location = regions.location();
        MemorySegment list = Status.pointer(attempt, out -> nixl_capi_create_reg_dlist(location.memoryType(), out));
        try {
            for (Memory.Span span : regions.spans()) {
                Status.check(
                        nixl_capi_reg_dlist_add_desc(list, span.address(), span.bytes(), location.device(), NULL, 0),
                        attempt);
            }
            Status.check(call.applyAsInt(list), attempt);
        } finally {
            nixl_capi_destroy_reg_dlist(list);
        }
    }
}
