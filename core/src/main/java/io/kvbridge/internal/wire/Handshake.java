package io.kvbridge.internal.wire;

import io.kvbridge.Reason;
import io.kvbridge.internal.value.Result;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * How both ends of a new connection prove the shared secret, before any frame is parsed. Every message has a fixed
 * size, and the secret itself never travels.
 *
 * <pre>
 * both       HELLO   "KVBR", version, whether it has a secret, 32 fresh bytes
 * dialer     PROOF   HMAC-SHA256 of 'D' and both hellos
 * listener   ANSWER  1 and its own proof, of 'L' and both hellos; or zeros if the dialer's was wrong
 * </pre>
 */
public final class Handshake {
    public static final int VERSION = 1;

    private static final int MAGIC = 0x4B564252;
    // How those two kinds of TLS record begin.
    private static final short TLS_ALERT = 0x1503;
    private static final short TLS_HANDSHAKE = 0x1603;

    private static final int PREAMBLE_BYTES = Integer.BYTES + Short.BYTES;
    private static final int HELLO_BYTES = PREAMBLE_BYTES + 1 + 32;
    private static final int PROOF_BYTES = 32;
    private static final String ALGORITHM = "HmacSHA256";

    private enum Awaiting {
        PREAMBLE,
        HELLO,
        PROOF,
        ANSWER,
        NOTHING
    }

    private final Key key;
    private final boolean dialer;
    private final Consumer<ByteBuffer> send;
    private final byte[] ownHello = new byte[HELLO_BYTES];
    private final byte[] peerHello = new byte[HELLO_BYTES];
    private Awaiting awaiting = Awaiting.PREAMBLE;
    private ByteBuffer expected = ByteBuffer.wrap(peerHello).limit(PREAMBLE_BYTES);

    /** A bridge's secret, or its lack of one. One thread uses it at a time. */
    public static final class Key {
        private final boolean present;
        private final Mac mac;

        public Key(@Nullable String secret) {
            present = secret != null;
            try {
                mac = Mac.getInstance(ALGORITHM);
                mac.init(new SecretKeySpec(
                        (present ? secret + "\n" : "\n").getBytes(StandardCharsets.UTF_8), ALGORITHM));
            } catch (GeneralSecurityException e) {
                throw new IllegalStateException("every JDK has " + ALGORITHM, e);
            }
        }
    }

    /** Sends the hello. */
    public Handshake(Key key, boolean dialer, RandomGenerator random, Consumer<ByteBuffer> send) {
        this.key = key;
        this.dialer = dialer;
        this.send = send;
        random.nextBytes(ownHello);
        ByteBuffer.wrap(ownHello).putInt(MAGIC).putShort((short) VERSION).put((byte) (key.present ? 1 : 0));
        send.accept(ByteBuffer.wrap(ownHello));
    }

    /** Whether the bytes at this index begin a hello. */
    public static boolean startsAt(ByteBuffer bytes, int index) {
        return bytes.getInt(index) == MAGIC;
    }

    public boolean done() {
        return awaiting == Awaiting.NOTHING;
    }

    /** Where the peer's next bytes go. Call {@link #advance} when it is full. */
    public ByteBuffer expected() {
        return expected;
    }

    /** Takes one step, and returns why the connection must close, or null. */
    public @Nullable Result advance() {
        return switch (awaiting) {
            case PREAMBLE -> checkPreamble();
            case HELLO -> checkHello();
            case PROOF -> checkProof();
            case ANSWER -> checkAnswer();
            case NOTHING -> null;
        };
    }

    private @Nullable Result checkPreamble() {
        if (expected.getShort(0) == TLS_HANDSHAKE || expected.getShort(0) == TLS_ALERT) {
            return Result.failure(
                    Reason.UNAUTHENTICATED,
                    "the peer uses TLS, but this side does not; give both certificates, or neither");
        }
        if (!startsAt(expected, 0)) {
            return Result.failure(Reason.INCOMPATIBLE, "the peer does not speak kvbridge's protocol");
        }
        int version = Short.toUnsignedInt(expected.getShort(Integer.BYTES));
        if (version != VERSION) {
            return Result.failure(
                    Reason.INCOMPATIBLE,
                    "the peer speaks protocol version " + version + ", and this side version " + VERSION);
        }
        awaiting = Awaiting.HELLO;
        expected.limit(HELLO_BYTES);
        return null;
    }

    private @Nullable Result checkHello() {
        if ((peerHello[PREAMBLE_BYTES] != 0) != key.present) {
            return Result.failure(
                    Reason.UNAUTHENTICATED,
                    key.present
                            ? "this side has a shared secret, but the peer's is missing; give both the same"
                            : "the peer asks for a shared secret, but this side's is missing; give both the same");
        }
        if (dialer) {
            send.accept(ByteBuffer.wrap(proof('D')));
        }
        awaiting = dialer ? Awaiting.ANSWER : Awaiting.PROOF;
        expected = ByteBuffer.allocate(dialer ? 1 + PROOF_BYTES : PROOF_BYTES);
        return null;
    }

    private @Nullable Result checkProof() {
        boolean proven = MessageDigest.isEqual(expected.array(), proof('D'));
        send.accept(proven ? answer() : ByteBuffer.allocate(1 + PROOF_BYTES));
        return conclude(proven);
    }

    private @Nullable Result checkAnswer() {
        return conclude(MessageDigest.isEqual(expected.array(), answer().array()));
    }

    private @Nullable Result conclude(boolean proven) {
        if (!proven) {
            return Result.failure(Reason.UNAUTHENTICATED, "the shared secret is wrong: the two sides' secrets differ");
        }
        awaiting = Awaiting.NOTHING;
        return null;
    }

    private ByteBuffer answer() {
        return ByteBuffer.allocate(1 + PROOF_BYTES)
                .put((byte) 1)
                .put(proof('L'))
                .flip();
    }

    private byte[] proof(char role) {
        synchronized (key) {
            // An earlier proof may have run out of heap halfway.
            key.mac.reset();
            key.mac.update((byte) role);
            key.mac.update(dialer ? ownHello : peerHello);
            return key.mac.doFinal(dialer ? peerHello : ownHello);
        }
    }
}
