package io.kvbridge.transport.rdma;

import io.kvbridge.spi.Device;
import io.kvbridge.spi.Memory;
import io.kvbridge.transport.rdma.verbs.Linux;
import io.kvbridge.transport.rdma.verbs.MemoryRegion;
import io.kvbridge.transport.rdma.verbs.Nic;
import io.kvbridge.transport.rdma.verbs.VerbsException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers memory with every device, so that a transfer can move to another without registering again. */
final class Registrar implements AutoCloseable {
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
        List<List<MemoryRegion>> regions = new ArrayList<>();
        int[] distances = new int[nics.size()];
        IOException refusal = new IOException("every RDMA device has had a fatal error");
        for (Nic nic : nics) {
            List<MemoryRegion> onNic = List.of();
            try {
                onNic = nic.dead() ? onNic : registerOn(nic, memory.device(), spans, method);
            } catch (IOException e) {
                long bytes = spans.stream().mapToLong(Memory.Span::bytes).sum();
                refusal = new IOException(
                        "cannot register " + bytes + " bytes with " + nic.name() + ": " + e.getMessage(), e);
                // A GPU may be out of one NIC's reach. Host memory never is, and doing without that NIC would hide a
                // limit.
                if (memory.onHost()) {
                    regions.forEach(Registrar::undo);
                    throw refusal;
                }
                LOG.debug("{}", refusal.getMessage());
            }
            distances[regions.size()] = onNic.isEmpty() ? RegionTable.ABSENT : distance(nic, memory, spans);
            regions.add(onNic);
        }
        if (regions.stream().allMatch(List::isEmpty)) {
            throw refusal;
        }
        RdmaRegistration registration = new RdmaRegistration(memory, method, spans, regions, distances, open::remove);
        open.add(registration);
        return registration;
    }

    private List<MemoryRegion> registerOn(Nic nic, Device device, List<Memory.Span> spans, String method)
            throws IOException {
        List<MemoryRegion> regions = new ArrayList<>();
        try {
            for (Memory.Span span : spans) {
                regions.add(
                        method.equals(DMA_BUF)
                                ? registerDmaBuf(nic, device, span)
                                : MemoryRegion.of(nic, span.address(), span.bytes(), options.relaxedOrdering));
            }
            return regions;
        } catch (IOException | RuntimeException e) {
            undo(regions);
            throw e;
        }
    }

    private MemoryRegion registerDmaBuf(Nic nic, Device device, Memory.Span span) throws IOException {
        if (!hasDmaBuf) {
            throw new IOException("libibverbs is older than rdma-core 34");
        }
        Device.DmaBuf exported = device.exportDmaBuf(span.address(), span.bytes());
        try {
            return MemoryRegion.ofDmaBuf(
                    nic,
                    exported.descriptor(),
                    exported.offset(),
                    span.address(),
                    span.bytes(),
                    options.relaxedOrdering);
        } finally {
            Linux.close(exported.descriptor());
        }
    }

    /** The memory's ranges, each within the devices' limit. A region of host memory may cover planes that touch. */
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

    private static int distance(Nic nic, Memory memory, List<Memory.Span> spans) {
        if (!memory.onHost()) {
            String pciAddress = memory.device().identity().get("pciAddress");
            return pciAddress == null ? Topology.FAR : Topology.distanceToGpu(nic.sysfs(), pciAddress);
        }
        // Registering has placed every page. Memory whose ends lie on different nodes is near no NIC.
        int node = Linux.nodeOf(spans.getFirst().address());
        Memory.Span last = spans.getLast();
        return node == Linux.nodeOf(last.address() + last.bytes() - 1)
                ? Topology.distanceToNode(nic.sysfs(), node)
                : Topology.FAR;
    }

    /** No peer has learnt these keys, so a region that will not go is only a leak. */
    private static void undo(List<MemoryRegion> regions) {
        for (MemoryRegion region : regions) {
            try {
                region.close();
            } catch (VerbsException e) {
                LOG.warn("Memory stays registered: {}", e.getMessage());
            }
        }
    }
}
