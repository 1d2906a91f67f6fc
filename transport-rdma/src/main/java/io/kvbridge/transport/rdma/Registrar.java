package io.kvbridge.transport.rdma;

import io.kvbridge.bindings.Libc;
import io.kvbridge.bindings.Numa;
import io.kvbridge.bindings.threads.Shortage;
import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.transport.rdma.verbs.MemoryRegion;
import io.kvbridge.transport.rdma.verbs.Nic;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers memory with every device, so that a transfer can move to another without registering again. */
final class Registrar implements AutoCloseable {
    private static final Shortage.Step<List<List<MemoryRegion>>, RuntimeException> UNDO_ALL =
            all -> all.forEach(Registrar::undo);
    static final String DMA_BUF = "dma-buf";
    static final String PEER_MEMORY = "peer-memory";

    private static final Logger LOG = LoggerFactory.getLogger(Registrar.class);
    private static final long PAGE_BYTES = 4096;

    private final List<Nic> nics;
    private final RdmaOptions options;
    private final boolean hasDmaBuf;
    private final long regionBytes;
    private final Set<RdmaRegistration> open = ConcurrentHashMap.newKeySet();

    Registrar(List<Nic> nics, RdmaOptions options, boolean hasDmaBuf) {
        this.nics = nics;
        this.options = options;
        this.hasDmaBuf = hasDmaBuf;
        long limit = nics.stream().mapToLong(nic -> nic.limits().regionBytes()).reduce(options.regionBytes, Math::min);
        regionBytes = Math.max(PAGE_BYTES, limit - limit % PAGE_BYTES);
    }

    RdmaRegistration register(Memory memory) throws IOException {
        if (memory.onHost()) {
            return register(memory, "");
        }
        List<String> refusals = new ArrayList<>();
        for (String method : List.of(DMA_BUF, PEER_MEMORY)) {
            try {
                if (!List.of(RdmaOptions.AUTO, method).contains(options.gpuMemory)) {
                    throw new IOException("rdma.gpu-memory is " + options.gpuMemory);
                }
                for (Memory.Span span : memory.spans()) {
                    memory.device().prepareForRdma(span.address(), span.bytes());
                }
                return register(memory, method);
            } catch (IOException e) {
                // A pool keeps its method for life, so a passing shortage must not choose it.
                Shortage.ruleOut(e);
                refusals.add(method + ": " + e.getMessage());
            }
        }
        throw new IOException("no NIC can reach " + memory.device().kind() + " memory (" + String.join("; ", refusals)
                + "); GPUDirect needs a GPU driver that exports dma-bufs and Linux 5.12, or the nvidia-peermem module");
    }

    /** Deregisters what is left. Call it once no queue pair is. */
    @Override
    public void close() {
        for (RdmaRegistration registration : open) {
            try {
                registration.close();
            } catch (UncheckedIOException e) {
                LOG.warn("Memory stays registered: {}", e.getMessage());
            }
        }
    }

    private RdmaRegistration register(Memory memory, String method) throws IOException {
        List<Memory.Span> spans = cut(memory);
        List<List<MemoryRegion>> regions = Stream.<List<MemoryRegion>>generate(ArrayList::new)
                .limit(nics.size())
                .toList();
        try {
            int[] distances = new int[nics.size()];
            for (int nic = 0; !memory.onHost() && nic < distances.length; nic++) {
                distances[nic] = distance(nics.get(nic), memory, spans);
            }
            // The window through which NICs reach a GPU (BAR1) can run out, so the nearest go first.
            List<Integer> candidates = IntStream.range(0, nics.size())
                    .filter(nic -> !nics.get(nic).dead())
                    .boxed()
                    .sorted(Comparator.comparingInt(nic -> distances[nic]))
                    .collect(Collectors.toCollection(ArrayList::new));
            if (candidates.isEmpty()) {
                throw new IOException("every RDMA device has had a fatal error");
            }
            List<String> leftOut = new ArrayList<>();
            for (Memory.Span span : spans) {
                registerSpan(memory, span, method, candidates, regions, leftOut);
            }
            leftOut.forEach(cause -> LOG.warn("A NIC will carry no copies of a GPU pool: {}", cause));
            for (int nic = 0; nic < distances.length; nic++) {
                distances[nic] =
                        regions.get(nic).isEmpty() ? RegionTable.ABSENT : distance(nics.get(nic), memory, spans);
            }
            RdmaRegistration registration =
                    new RdmaRegistration(memory, method, spans, regions, distances, open::remove);
            Shortage.add(open, registration);
            return registration;
        } catch (IOException | RuntimeException | Error e) {
            Shortage.outlast(regions, UNDO_ALL);
            throw e;
        }
    }

    /**
     * Registers one span with each candidate. One that refuses GPU memory stops being a candidate, unless it is the
     * last.
     */
    private void registerSpan(
            Memory memory,
            Memory.Span span,
            String method,
            List<Integer> candidates,
            List<List<MemoryRegion>> regions,
            List<String> leftOut)
            throws IOException {
        if (method.equals(DMA_BUF) && !hasDmaBuf) {
            throw new IOException("libibverbs is older than rdma-core 34");
        }
        // One export serves every NIC, because NVIDIA's driver maps each export into BAR1 anew.
        Device.DmaBuf exported =
                method.equals(DMA_BUF) ? memory.device().exportDmaBuf(span.address(), span.bytes()) : null;
        try {
            for (Iterator<Integer> each = candidates.iterator(); each.hasNext(); ) {
                int index = each.next();
                Nic nic = nics.get(index);
                try {
                    Shortage.add(regions.get(index), regionOn(nic, span, exported));
                } catch (VerbsException e) {
                    long bytes =
                            cut(memory).stream().mapToLong(Memory.Span::bytes).sum();
                    String cause = "cannot register " + bytes + " bytes with " + nic.name() + ": " + e.getMessage();
                    // A GPU may be out of one NIC's reach. Host memory never is, and doing without that NIC would hide
                    // a limit.
                    if (memory.onHost() || candidates.size() == 1) {
                        throw new IOException(cause, e);
                    }
                    Shortage.ruleOut(e);
                    undo(regions.get(index));
                    each.remove();
                    leftOut.add(cause);
                }
            }
        } finally {
            if (exported != null) {
                Libc.close(exported.descriptor());
            }
        }
    }

    private MemoryRegion regionOn(Nic nic, Memory.Span span, Device.@Nullable DmaBuf exported) throws VerbsException {
        return exported == null
                ? MemoryRegion.of(nic, span.address(), span.bytes(), options.relaxedOrdering)
                : MemoryRegion.ofDmaBuf(
                        nic,
                        exported.descriptor(),
                        exported.offset(),
                        span.address(),
                        span.bytes(),
                        options.relaxedOrdering);
    }

    /**
     * The memory's ranges, each within the devices' limit. A region of host memory may cover planes that touch.
     */
    private List<Memory.Span> cut(Memory memory) {
        List<Memory.Span> joined = new ArrayList<>();
        for (Memory.Span span : memory.spans()) {
            Memory.Span last = joined.isEmpty() ? null : joined.getLast();
            if (memory.onHost() && last != null && last.address() + last.bytes() == span.address()) {
                joined.set(joined.size() - 1, new Memory.Span(last.address(), last.bytes() + span.bytes()));
            } else {
                joined.add(span);
            }
        }
        List<Memory.Span> pieces = new ArrayList<>();
        for (Memory.Span span : joined) {
            for (long done = 0; done < span.bytes(); done += pieces.getLast().bytes()) {
                pieces.add(new Memory.Span(span.address() + done, Math.min(regionBytes, span.bytes() - done)));
            }
        }
        return pieces;
    }

    private static int distance(Nic nic, Memory memory, List<Memory.Span> spans) throws IOException {
        if (!memory.onHost()) {
            String pciAddress = memory.device().identity().get("pciAddress");
            return pciAddress == null ? Topology.FAR : Topology.distanceToGpu(nic.sysfs(), pciAddress);
        }
        // Registering has placed every page. Memory whose ends lie on different nodes is near no NIC.
        int node = Numa.nodeOf(spans.getFirst().address());
        Memory.Span last = spans.getLast();
        return node == Numa.nodeOf(last.address() + last.bytes() - 1)
                ? Topology.distanceToNode(nic.sysfs(), node)
                : Topology.FAR;
    }

    /** No peer has learnt these keys, so a region that will not go is only a leak. */
    private static void undo(List<MemoryRegion> regions) {
        for (; !regions.isEmpty(); regions.removeLast()) {
            try {
                regions.getLast().close();
            } catch (VerbsException e) {
                LOG.warn("Memory stays registered: {}", e.getMessage());
            }
        }
    }
}
