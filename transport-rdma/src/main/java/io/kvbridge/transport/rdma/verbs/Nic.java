package io.kvbridge.transport.rdma.verbs;

import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.generated.verbs.ibv_async_event;
import io.kvbridge.bindings.generated.verbs.ibv_comp_channel;
import io.kvbridge.bindings.generated.verbs.ibv_context;
import io.kvbridge.bindings.generated.verbs.ibv_device;
import io.kvbridge.bindings.generated.verbs.ibv_device_attr;
import io.kvbridge.bindings.generated.verbs.ibv_gid_entry;
import io.kvbridge.bindings.generated.verbs.ibv_port_attr;
import io.kvbridge.bindings.generated.verbs.verbs_h;
import io.kvbridge.bindings.threads.Shortage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** An open device, with the one protection domain and completion channel that a bridge uses on it. */
public final class Nic implements AutoCloseable {
    static final Shortage.Step<Nic, VerbsException> CLOSE = Nic::close;
    private static final CreateCall OPEN =
            new CreateCall("ibv_open_device", verbs_h.ibv_open_device$address(), verbs_h.ibv_open_device$descriptor());
    private static final CreateCall ALLOCATE_DOMAIN =
            new CreateCall("ibv_alloc_pd", verbs_h.ibv_alloc_pd$address(), verbs_h.ibv_alloc_pd$descriptor());
    private static final CreateCall CREATE_CHANNEL = new CreateCall(
            "ibv_create_comp_channel",
            verbs_h.ibv_create_comp_channel$address(),
            verbs_h.ibv_create_comp_channel$descriptor());

    /** The kernel takes a table's size in 16 bits, which hold just over this many entries. */
    private static final int MAX_GIDS = 2000;

    /**
     * What the device can do.
     *
     * @param readsIssued how many reads one queue pair may have on the wire, and {@code readsServed} its peer
     */
    public record Limits(
            int ports, long regionBytes, int queueDepth, int completions, int readsIssued, int readsServed) {}

    /**
     * An asynchronous event.
     *
     * @param failedQueue the address of the queue pair or completion queue that it has put out of use, or 0
     */
    public record Event(String name, long failedQueue) {}

    // Each is null until it is made, and again once it is freed.
    MemorySegment context = MemorySegment.NULL;
    MemorySegment domain = MemorySegment.NULL;
    MemorySegment channel = MemorySegment.NULL;

    private final String name;
    private final Path sysfs;
    private final Limits limits;
    private final MemorySegment eventQueue = Arena.ofAuto().allocate(ValueLayout.ADDRESS);
    private final MemorySegment eventContext = Arena.ofAuto().allocate(ValueLayout.ADDRESS);
    private final MemorySegment event = ibv_async_event.allocate(Arena.ofAuto());
    // Destroying a queue waits until its events and notices are acknowledged, so a failure must not lose one.
    private boolean holdsEvent;
    private boolean holdsNotice;
    private volatile boolean dead;

    Nic(MemorySegment device) throws IOException {
        name = ibv_device.name(device).getString(0);
        sysfs = Path.of(ibv_device.ibdev_path(device).getString(0));
        try {
            context = OPEN.call(device);
            context = context.reinterpret(ibv_context.sizeof());
            limits = queryLimits(context);
            domain = ALLOCATE_DOMAIN.call(context);
            channel = CREATE_CHANNEL.call(context);
            channel = channel.reinterpret(ibv_comp_channel.sizeof());
            // An event can vanish between poll and read, when its queue is destroyed.
            Libc.setNonBlocking(eventDescriptor());
            Libc.setNonBlocking(channelDescriptor());
        } catch (IOException | RuntimeException | Error e) {
            Shortage.outlast(this, CLOSE);
            throw e;
        }
    }

    public String name() {
        return name;
    }

    /** Its folder under {@code /sys/class/infiniband}. */
    public Path sysfs() {
        return sysfs;
    }

    public Limits limits() {
        return limits;
    }

    /** True once the device has reported a fatal error, which only opening it again would mend. */
    public boolean dead() {
        return dead;
    }

    public List<Port> ports() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment table = ibv_gid_entry.allocateArray(MAX_GIDS, arena);
            long count = verbs_h._ibv_query_gid_table(context, table, MAX_GIDS, 0, ibv_gid_entry.sizeof());
            VerbsException.check("ibv_query_gid_table", (int) Math.min(count, 0));
            List<Port> ports = new ArrayList<>();
            for (int number = 1; number <= limits.ports(); number++) {
                List<Gid> gids = new ArrayList<>();
                for (long i = 0; i < count; i++) {
                    MemorySegment entry = ibv_gid_entry.asSlice(table, i);
                    if (ibv_gid_entry.port_num(entry) == number) {
                        gids.add(Gid.of(entry));
                    }
                }
                MemorySegment attributes = ibv_port_attr.allocate(arena);
                VerbsException.check("ibv_query_port", verbs_h.ibv_query_port(context, (byte) number, attributes));
                ports.add(Port.of(number, attributes, gids, sysfs));
            }
            return ports;
        }
    }

    /** Readable when {@link #takeEvents} has something. */
    public int eventDescriptor() {
        return ibv_context.async_fd(context);
    }

    /** Readable when an armed completion queue has a completion. */
    public int channelDescriptor() {
        return ibv_comp_channel.fd(channel);
    }

    /** Passes on the waiting events. If it throws, call it again: the event that was being handled comes once more. */
    public void takeEvents(Consumer<Event> handler) {
        while (holdsEvent || verbs_h.ibv_get_async_event(context, event) == 0) {
            holdsEvent = true;
            int type = ibv_async_event.event_type(event);
            if (type == verbs_h.IBV_EVENT_DEVICE_FATAL()) {
                dead = true;
            }
            boolean ofQueue = type == verbs_h.IBV_EVENT_CQ_ERR()
                    || type == verbs_h.IBV_EVENT_QP_FATAL()
                    || type == verbs_h.IBV_EVENT_QP_REQ_ERR()
                    || type == verbs_h.IBV_EVENT_QP_ACCESS_ERR();
            long queue =
                    ibv_async_event.element.qp(ibv_async_event.element(event)).address();
            handler.accept(new Event(verbs_h.ibv_event_type_str(type).getString(0), ofQueue ? queue : 0));
            verbs_h.ibv_ack_async_event(event);
            holdsEvent = false;
        }
    }

    /** Takes one notice off the completion channel, if there is one. One thread does this. If it throws, call it again. */
    public void takeNotice() {
        if (holdsNotice || verbs_h.ibv_get_cq_event(channel, eventQueue, eventContext) == 0) {
            holdsNotice = true;
            verbs_h.ibv_ack_cq_events(MemorySegment.ofAddress(eventQueue.get(ValueLayout.JAVA_LONG, 0)), 1);
            holdsNotice = false;
        }
    }

    /** Call it once the device's queues and regions are gone. */
    @Override
    public void close() throws VerbsException {
        if (channel.address() != 0) {
            VerbsException.check("ibv_destroy_comp_channel", verbs_h.ibv_destroy_comp_channel(channel));
            channel = MemorySegment.NULL;
        }
        if (domain.address() != 0) {
            VerbsException.check("ibv_dealloc_pd", verbs_h.ibv_dealloc_pd(domain));
            domain = MemorySegment.NULL;
        }
        if (context.address() != 0) {
            verbs_h.ibv_close_device(context);
            context = MemorySegment.NULL;
        }
    }

    private static Limits queryLimits(MemorySegment context) throws VerbsException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment device = ibv_device_attr.allocate(arena);
            VerbsException.check("ibv_query_device", verbs_h.ibv_query_device(context, device));
            long regionBytes = ibv_device_attr.max_mr_size(device);
            // A queue pair's attributes hold the counts of reads in one byte each.
            return new Limits(
                    Byte.toUnsignedInt(ibv_device_attr.phys_port_cnt(device)),
                    regionBytes < 0 ? Long.MAX_VALUE : regionBytes,
                    ibv_device_attr.max_qp_wr(device),
                    ibv_device_attr.max_cqe(device),
                    Math.min(ibv_device_attr.max_qp_init_rd_atom(device), 128),
                    Math.min(ibv_device_attr.max_qp_rd_atom(device), 128));
        }
    }
}
