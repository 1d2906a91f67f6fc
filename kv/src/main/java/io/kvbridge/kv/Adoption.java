package io.kvbridge.kv;

import io.kvbridge.Bridge;
import io.kvbridge.Gpu;
import io.kvbridge.Plane;
import io.kvbridge.Pool;
import io.kvbridge.kv.TensorFields.Location;
import io.kvbridge.kv.TensorFields.Slab;
import io.kvbridge.kv.internal.Field;
import io.kvbridge.kv.internal.Group;
import io.kvbridge.kv.internal.Overlaps;
import io.kvbridge.kv.internal.RankShape;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Turns a description into pools. Slabs that overlap become one plane, and groups that share a plane share a pool, so
 * that one ledger guards every byte.
 */
final class Adoption {
    private final CacheDescription description;
    private final List<TensorFields> tensors = new ArrayList<>();
    private final Map<Slab, Extent> extents = new HashMap<>();
    /** For each group, its planes in the order in which its tensors first use them. */
    private final List<List<Extent>> planes = new ArrayList<>();

    /** The bytes of block 0 that become one plane. */
    private static final class Extent {
        final List<Slab> slabs = new ArrayList<>();
        final long address;
        final long stride;
        long bytes;

        Extent(Slab first) {
            address = first.address();
            stride = first.owner().block.stride();
        }

        boolean overlaps(Slab next) {
            CacheTensor tensor = slabs.getFirst().owner().tensor;
            return Objects.equals(tensor.gpu, next.owner().tensor.gpu)
                    && Long.compareUnsigned(next.address() - address, bytes) < 0;
        }

        void add(Slab slab) {
            slabs.add(slab);
            bytes = Math.max(bytes, slab.address() - address + slab.bytes());
            if (slab.owner().block.stride() != stride || bytes > stride) {
                throw new IllegalArgumentException(slab.owner().tensor + " shares bytes with "
                        + slabs.getFirst().owner().tensor + ", but a block id does not mean the same bytes in both");
            }
        }

        Plane plane(int blocks) {
            Gpu gpu = slabs.getFirst().owner().tensor.gpu;
            if (gpu != null) {
                return Plane.on(gpu, address, bytes, stride);
            }
            long length = (blocks - 1) * stride + bytes;
            for (Slab slab : slabs) {
                MemorySegment allocation = Objects.requireNonNull(slab.owner().tensor.allocation);
                long offset = address - allocation.address();
                if (offset >= 0 && offset + length <= allocation.byteSize()) {
                    return Plane.of(allocation.asSlice(offset, length), bytes, stride);
                }
            }
            throw new IllegalArgumentException(slabs.getFirst().owner().tensor
                    + " shares its pages with others, so CacheTensor.in needs the allocation that holds them all");
        }
    }

    Adoption(CacheDescription description) {
        this.description = description;
        for (int index = 0; index < description.groups.size(); index++) {
            CacheGroup group = description.groups.get(index);
            for (CacheTensor tensor : group.tensors) {
                tensors.add(new TensorFields(tensor, index, group, description.place));
            }
        }
        mergeSlabs();
        for (int group = 0; group < description.groups.size(); group++) {
            planes.add(tensorsOf(group).stream()
                    .flatMap(tensor -> tensor.slabs.stream())
                    .map(this::extentOf)
                    .distinct()
                    .toList());
        }
    }

    private void mergeSlabs() {
        List<Slab> slabs = tensors.stream()
                .flatMap(tensor -> tensor.slabs.stream())
                .sorted(Comparator.comparing(Slab::address, Long::compareUnsigned))
                .toList();
        Extent current = null;
        for (Slab slab : slabs) {
            if (current == null || !current.overlaps(slab)) {
                current = new Extent(slab);
            }
            current.add(slab);
            extents.put(slab, current);
        }
    }

    private Extent extentOf(Slab slab) {
        return Objects.requireNonNull(extents.get(slab));
    }

    private List<TensorFields> tensorsOf(int group) {
        return tensors.stream().filter(tensor -> tensor.group == group).toList();
    }

    RankShape shape() {
        List<Group> groups =
                IntStream.range(0, planes.size()).mapToObj(this::group).toList();
        Set<Field.Id> seen = new HashSet<>();
        for (Group group : groups) {
            for (Field field : group.fields()) {
                if (!seen.add(field.id())) {
                    throw new IllegalArgumentException(
                            "two tensors hold " + field.id() + "; give each part its own name");
                }
            }
            Overlaps.refuse(group);
        }
        return new RankShape(description.model, description.place, groups);
    }

    private Group group(int index) {
        Map<Extent, Integer> positions = positions(planes.get(index));
        List<Field> fields = new ArrayList<>();
        for (TensorFields tensor : tensorsOf(index)) {
            fields.addAll(tensor.fields(slab -> {
                Extent extent = extentOf(slab);
                return new Location(Objects.requireNonNull(positions.get(extent)), slab.address() - extent.address);
            }));
        }
        CacheGroup group = description.groups.get(index);
        List<Long> planeBytes =
                planes.get(index).stream().map(extent -> extent.bytes).toList();
        return new Group(group.window, group.paging, planeBytes, List.copyOf(fields));
    }

    /** Adopts the pools, all or none, and says where each group lies in them. */
    List<GroupMemory> adopt(Bridge bridge) {
        GroupMemory[] memories = new GroupMemory[planes.size()];
        List<Pool> pools = new ArrayList<>();
        try {
            for (int first = 0; first < memories.length; first++) {
                if (memories[first] != null) {
                    continue;
                }
                Set<Extent> shared = new LinkedHashSet<>(planes.get(first));
                Set<Integer> groups = groupsThatShare(shared);
                int blocks = tensors.stream()
                        .filter(tensor -> groups.contains(tensor.group))
                        .mapToInt(tensor -> tensor.block.size())
                        .min()
                        .orElseThrow();
                Pool pool = bridge.adopt(
                        blocks,
                        shared.stream().map(extent -> extent.plane(blocks)).toList());
                pools.add(pool);
                Map<Extent, Integer> positions = positions(List.copyOf(shared));
                groups.forEach(group -> memories[group] = new GroupMemory(
                        pool,
                        planes.get(group).stream()
                                .map(extent -> Objects.requireNonNull(positions.get(extent)))
                                .toList()));
            }
        } catch (RuntimeException e) {
            pools.forEach(Pool::retire);
            throw e;
        }
        return List.of(memories);
    }

    /** Adds the planes of every group that uses one of these, until no other does, and returns those groups. */
    private Set<Integer> groupsThatShare(Set<Extent> shared) {
        Set<Integer> groups = new HashSet<>();
        for (int before = -1; before < groups.size(); ) {
            before = groups.size();
            for (int group = 0; group < planes.size(); group++) {
                if (!Collections.disjoint(shared, planes.get(group)) && groups.add(group)) {
                    shared.addAll(planes.get(group));
                }
            }
        }
        return groups;
    }

    private static Map<Extent, Integer> positions(List<Extent> extents) {
        Map<Extent, Integer> positions = new HashMap<>();
        extents.forEach(extent -> positions.put(extent, positions.size()));
        return positions;
    }
}
