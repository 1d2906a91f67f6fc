package io.kvbridge.cli.handoff;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.kvbridge.cli.console.Failure;
import io.kvbridge.cli.input.ModelFile;
import io.kvbridge.cli.memory.LocalBridge;
import io.kvbridge.cli.memory.Placement;
import io.kvbridge.cli.peer.Job;
import io.kvbridge.cli.peer.RunningJob;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * The shape of a {@code handoff} run, for one side. Both sides work out the same {@link CachePlan} from it.
 *
 * @param packedConfig see {@link #pack}
 * @param writes whether the client is prefill and pushes, and is not decode and reads
 * @param conversion left out of the message if there is none, so that a peer of release 0.1.0 understands the job
 */
public record HandoffJob(
        Placement placement,
        boolean writes,
        String packedConfig,
        String cacheType,
        int blockTokens,
        int prefillRanks,
        int decodeRanks,
        boolean layerwise,
        long poolBytes,
        @JsonInclude(JsonInclude.Include.NON_ABSENT) Optional<Conversion> conversion)
        implements Job {
    public static final String KIND = "handoff";

    static final int MAX_BLOCK_TOKENS = 65_536;
    static final int MAX_RANKS = 256;
    private static final int MAX_PACKED_CHARS = 1_000_000;

    public HandoffJob {
        requireBlockTokens(blockTokens);
        requireWithin("--prefill-tp", prefillRanks, MAX_RANKS);
        requireWithin("--decode-tp", decodeRanks, MAX_RANKS);
        requireWithin("--pool-bytes", poolBytes, 1L << 50);
        Failure.require(
                packedConfig.length() <= MAX_PACKED_CHARS, "--model is too large to send to a peer, even compressed");
    }

    public static void requireBlockTokens(int blockTokens) {
        requireWithin("--block-tokens", blockTokens, MAX_BLOCK_TOKENS);
    }

    static void requireWithin(String option, long value, long most) {
        Failure.require(value >= 1 && value <= most, option + " must be from 1 to " + most + ", not " + value);
    }

    /** Compresses a config, since that of a quantized model can be larger than a message. */
    public static String pack(String config) {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(config.getBytes(StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Base64.getEncoder().encodeToString(packed.toByteArray());
    }

    String config() {
        try (InputStream in =
                new GZIPInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(packedConfig)))) {
            return new String(in.readNBytes(ModelFile.MAX_BYTES), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw Failure.usage("the model's config is damaged");
        }
    }

    HandoffJob on(Placement other) {
        return new HandoffJob(
                other,
                writes,
                packedConfig,
                cacheType,
                blockTokens,
                prefillRanks,
                decodeRanks,
                layerwise,
                poolBytes,
                conversion);
    }

    @Override
    public long memoryBytes() {
        return poolBytes;
    }

    @Override
    public long heapBytes() {
        return new CachePlan(this).heapBytes();
    }

    @Override
    public RunningJob start(LocalBridge node) {
        return new HandoffService(new Side(node, new CachePlan(this), !writes));
    }
}
