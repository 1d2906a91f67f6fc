package io.kvbridge.conformance.worker;

import io.kvbridge.Bridge;
import io.kvbridge.Grant;
import io.kvbridge.Lease;
import io.kvbridge.Operation;
import io.kvbridge.Options;
import io.kvbridge.Outcome;
import io.kvbridge.Part;
import io.kvbridge.Pool;
import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.Transfer;
import io.kvbridge.View;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a call's arguments or result as one line of text. Plain values travel whole, and API objects as numbered
 * references.
 */
public final class CallCodec {
    /** The only types whose methods a worker will call. */
    public static final List<Class<?>> REMOTE_TYPES = List.of(
            WorkerApi.class,
            WorkerApi.BridgeHandle.class,
            WorkerApi.Latch.class,
            WorkerApi.Watch.class,
            WorkerApi.Reuse.class,
            WorkerApi.Notes.class,
            WorkerApi.Waiter.class,
            Valve.class,
            Injector.class,
            Shortages.class,
            Traffic.class,
            Bridge.class,
            Pool.class,
            Lease.class,
            Lease.Writing.class,
            View.class,
            Part.class,
            Options.class,
            Ticket.class,
            Operation.class,
            Grant.class,
            Transfer.class);

    /** An object that stays in its worker, with a bit set for each of the {@link #REMOTE_TYPES} that it has. */
    public record Reference(int id, int types) {}

    /** A copy of a worker's outcome, in the suite's process. */
    public record RemoteOutcome(boolean succeeded, Reason reason, String detail, String path, long bytes)
            implements Outcome {}

    private final Function<Object, Reference> export;
    private final Function<Reference, Object> resolve;

    public CallCodec(Function<Object, Reference> export, Function<Reference, Object> resolve) {
        this.export = export;
        this.resolve = resolve;
    }

    public String encode(List<? extends @Nullable Object> values) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            write(new DataOutputStream(bytes), values);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }

    public List<@Nullable Object> decode(String line) throws IOException {
        DataInputStream in =
                new DataInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(line)));
        in.skipNBytes(1);
        return readList(in);
    }

    private void write(DataOutputStream out, @Nullable Object value) throws IOException {
        switch (value) {
            case null -> out.write('0');
            case Boolean truth -> out.write(truth ? 't' : 'f');
            case Integer number -> tag(out, 'i').writeInt(number);
            case Long number -> tag(out, 'l').writeLong(number);
            case String text -> tag(out, 's').writeUTF(text);
            case Duration time -> tag(out, 'd').writeLong(time.toNanos());
            case Optional<?> optional -> write(tag(out, 'o'), optional.orElse(null));
            case Object[] array -> write(out, Arrays.asList(array));
            case int[] numbers ->
                write(tag(out, 'a'), Arrays.stream(numbers).boxed().toList());
            case List<?> list -> {
                tag(out, 'L').writeInt(list.size());
                for (Object element : list) {
                    write(out, element);
                }
            }
            case Outcome outcome -> {
                tag(out, 'e').writeBoolean(outcome.succeeded());
                out.writeUTF(outcome.reason().name());
                out.writeUTF(outcome.detail());
                out.writeUTF(outcome.path());
                out.writeLong(outcome.bytes());
            }
            default -> {
                Reference reference = export.apply(value);
                tag(out, 'r').writeInt(reference.id());
                out.writeInt(reference.types());
            }
        }
    }

    private @Nullable Object read(DataInputStream in) throws IOException {
        int tag = in.readByte();
        return switch (tag) {
            case '0' -> null;
            case 't', 'f' -> tag == 't';
            case 'i' -> in.readInt();
            case 'l' -> in.readLong();
            case 's' -> in.readUTF();
            case 'd' -> Duration.ofNanos(in.readLong());
            case 'o' -> Optional.ofNullable(read(in));
            case 'a' ->
                ((List<?>) Objects.requireNonNull(read(in)))
                        .stream().mapToInt(Integer.class::cast).toArray();
            case 'L' -> readList(in);
            case 'e' ->
                new RemoteOutcome(
                        in.readBoolean(),
                        Reason.named(in.readUTF()).orElseThrow(),
                        in.readUTF(),
                        in.readUTF(),
                        in.readLong());
            case 'r' -> resolve.apply(new Reference(in.readInt(), in.readInt()));
            default -> throw new IOException("a value has the unknown tag " + tag);
        };
    }

    private List<@Nullable Object> readList(DataInputStream in) throws IOException {
        List<@Nullable Object> list = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            list.add(read(in));
        }
        return list;
    }

    private static DataOutputStream tag(DataOutputStream out, char tag) throws IOException {
        out.write(tag);
        return out;
    }
}
