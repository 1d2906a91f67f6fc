package io.kvbridge.kv;

import io.kvbridge.Reason;
import io.kvbridge.Ticket;
import io.kvbridge.kv.internal.Reader;
import io.kvbridge.kv.internal.TokenRange;
import io.kvbridge.kv.internal.Writer;
import java.time.Duration;

/**
 * The messages between a {@link PromptClient} and a {@link PromptServer}. A question is a version, a kind and that
 * kind's fields. A reply is a reason's name, then either a detail or the answer. Later versions may append fields.
 */
final class PromptMessages {
    private static final int VERSION = 1;
    private static final int MAX_DETAIL = 2048;

    private PromptMessages() {}

    /** Several ranks may share a bridge, so each has a service of its own. */
    static String service(int rank) {
        return "kv.prompts." + rank;
    }

    sealed interface Question {}

    /** Asks for the rank's {@link CacheShape}. */
    record Describe() implements Question {}

    sealed interface AboutPrompt extends Question {
        PromptKey key();
    }

    /**
     * Asks for a grant of the chunk that has a token, or else of the last chunk. The answer is an {@link Offer}.
     *
     * @param shape the digest of the shape that decode believes the prefill rank to have
     */
    record Ask(PromptKey key, String shape, int rank, int fromToken, Duration timeout) implements AboutPrompt {}

    /** One of decode's ranks has all that it needs. */
    record Done(PromptKey key, int rank, int ranks) implements AboutPrompt {}

    record Renew(PromptKey key) implements AboutPrompt {}

    record Decline(PromptKey key, Reason reason, String detail) implements AboutPrompt {}

    /** @param tokens the length of the whole parked prompt */
    record Offer(Ticket ticket, int tokens, TokenRange chunk) {
        byte[] encode() {
            return new Writer()
                    .text(ticket.encode())
                    .number(tokens)
                    .number(chunk.from())
                    .number(chunk.to())
                    .toBytes();
        }

        static Offer decode(byte[] answer) {
            Reader in = new Reader(answer);
            Ticket ticket = Ticket.decode(in.text());
            int tokens = Checks.tokens(in.integer());
            int from = in.integer();
            int to = Checks.within(in.integer(), from, tokens, "the end of a chunk");
            return new Offer(ticket, tokens, new TokenRange(from, to, to == tokens));
        }
    }

    static byte[] encode(Question question) {
        Writer out = new Writer().number(VERSION);
        return (switch (question) {
                    case Describe _ -> out.number(0);
                    case Ask ask ->
                        key(out.number(1), ask)
                                .text(ask.shape())
                                .number(ask.rank())
                                .number(ask.fromToken())
                                .number(ask.timeout().toNanos());
                    case Done done ->
                        key(out.number(2), done).number(done.rank()).number(done.ranks());
                    case Renew renew -> key(out.number(3), renew);
                    case Decline decline ->
                        key(out.number(4), decline)
                                .text(decline.reason().name())
                                .text(printable(decline.detail()));
                })
                .toBytes();
    }

    static Question decode(byte[] message) {
        Reader in = new Reader(message);
        int version = in.integer();
        int kind = version == VERSION ? in.integer() : -1;
        return switch (kind) {
            case 0 -> new Describe();
            case 1 ->
                new Ask(key(in), in.text(), rank(in), in.integer(), Checks.timeout(Duration.ofNanos(in.number())));
            case 2 -> new Done(key(in), rank(in), in.integer());
            case 3 -> new Renew(key(in));
            case 4 -> new Decline(key(in), new Refusal(in.text(), "").reason(), printable(in.text()));
            default ->
                throw new Refusal(
                        Reason.INCOMPATIBLE,
                        "decode speaks version " + version
                                + " of the rendezvous, and prefill knows only the messages of version " + VERSION);
        };
    }

    static byte[] reply(byte[] answer) {
        return new Writer().text(Reason.NONE.name()).bytes(answer).toBytes();
    }

    static byte[] reply(Reason reason, String detail) {
        return new Writer().text(reason.name()).text(printable(detail)).toBytes();
    }

    /** The answer in a reply; or throws its refusal. */
    static byte[] answer(byte[] reply) {
        Reader in = new Reader(reply);
        String reason = in.text();
        if (!reason.equals(Reason.NONE.name())) {
            throw new Refusal(reason, printable(in.text()));
        }
        return in.bytes();
    }

    private static Writer key(Writer out, AboutPrompt question) {
        return out.text(question.key().name()).bytes(question.key().hash);
    }

    private static PromptKey key(Reader in) {
        return PromptKey.of(in.text(), in.bytes());
    }

    private static int rank(Reader in) {
        return Checks.within(in.integer(), 0, Checks.MAX_RANKS * Checks.MAX_RANKS, "a rank");
    }

    /** A peer's text ends up in logs. */
    private static String printable(String text) {
        return text.substring(0, Math.min(text.length(), MAX_DETAIL)).replaceAll("\\p{Cc}", "?");
    }
}
