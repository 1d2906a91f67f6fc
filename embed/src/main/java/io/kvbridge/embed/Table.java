package io.kvbridge.embed;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;

/**
 * Builds {@code kvbridge.h}'s table. An entry is a static method that takes and returns only longs, so that all entries
 * share a few upcall shapes, each of which costs start-up time.
 */
final class Table {
    static final int VERSION = 1;

    private static final List<Class<?>> OWNERS = List.of(
            HandleEntries.class,
            WaitEntries.class,
            BridgeEntries.class,
            MemoryEntries.class,
            SliceEntries.class,
            TransferEntries.class,
            CacheEntries.class,
            PromptEntries.class,
            HandoffEntries.class,
            KeyEntries.class,
            StoreEntries.class);

    /** In the header's order. Compiled hosts depend on the positions, so new entries go at the end. */
    private static final String ENTRIES = """
            release take describe close
            wait_for cancel verdict queue_new queue_watch queue_take log_to
            availability bridge_start bridge_healthy bridge_statistics bridge_dump bridge_drain bridge_close
            gpu_open pool_allocate pool_adopt pool_held_blocks pool_being_written pool_dump pool_retire
            pool_lease pool_claim lease_blocks lease_view lease_writing lease_released
            slice_blocks slice_block_range slice_planes slice_plane_range slice_bytes view_after
            gate_new gate_open gate_fail gate_after_stream gate_after_event
            grant grant_ticket grant_notes ticket_encode ticket_decode ticket_part
            read write copy transfer_open transfer_copy transfer_finish
            warm_up cache_adopt cache_pool cache_shape cache_claim
            slots_skipping slots_chunk slots_after slots_layerwise slots_lease slots_released slots_restore
            key_of_hash key_of_tokens server_start server_park server_park_chunks parked_add server_parked server_drain
            client_new client_connect client_prompt prompt_fetch prompt_renew prompt_decline arrival_layer
            completions_new completions_watch completions_poll completions_pending
            shape_decode handoff_new handoff_sources handoff_destinations
            handoff_grant_read handoff_grant_write handoff_read handoff_write
            gpu_capturing
            namespace_of_bytes namespace_of_shapes namespace_with keys_of_tokens keys_of_hashes keys_range
            store_open store_peek store_peek_each store_lookup store_get store_put store_remove store_will_not_return
            store_status store_drain prefix_found batch_done status_figures
            """;

    private static final int HEAD_SLOTS = 3;

    private static long address;

    private Table() {}

    /** Called through JNI. Returns the table's address, or 0 if there is no table of this version. */
    static synchronized long open(int version) throws ReflectiveOperationException {
        if (version != VERSION) {
            return 0;
        }
        if (address == 0) {
            Logs.install();
            address = build().address();
        }
        return address;
    }

    private static MemorySegment build() throws ReflectiveOperationException {
        Map<String, Method> methods = new HashMap<>();
        for (Class<?> owner : OWNERS) {
            for (Method method : owner.getDeclaredMethods()) {
                methods.put(method.getName().toLowerCase(Locale.ROOT), method);
            }
        }
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodHandle report =
                lookup.findStatic(Errors.class, "report", MethodType.methodType(long.class, Throwable.class));
        List<MemorySegment> stubs = new ArrayList<>();
        StringJoiner directory = new StringJoiner(" ");
        for (String name : ENTRIES.strip().split("\\s+", -1)) {
            Method method = methods.get(name.replace("_", ""));
            if (method == null) {
                throw new NoSuchMethodException(name);
            }
            stubs.add(upcall(MethodHandles.catchException(lookup.unreflect(method), Throwable.class, report)));
            directory.add(name + "/" + method.getParameterCount());
        }
        MemorySegment table = Arena.global().allocate(JAVA_LONG, HEAD_SLOTS + stubs.size());
        table.setAtIndex(JAVA_LONG, 0, VERSION);
        table.setAtIndex(JAVA_LONG, 1, stubs.size());
        table.setAtIndex(
                JAVA_LONG, 2, Arena.global().allocateFrom(directory.toString()).address());
        for (int index = 0; index < stubs.size(); index++) {
            table.setAtIndex(JAVA_LONG, HEAD_SLOTS + index, stubs.get(index).address());
        }
        return table;
    }

    private static MemorySegment upcall(MethodHandle entry) {
        MemoryLayout[] parameters = new MemoryLayout[entry.type().parameterCount()];
        Arrays.fill(parameters, JAVA_LONG);
        return Linker.nativeLinker().upcallStub(entry, FunctionDescriptor.of(JAVA_LONG, parameters), Arena.global());
    }
}
