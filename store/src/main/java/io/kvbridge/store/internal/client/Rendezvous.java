package io.kvbridge.store.internal.client;

import io.kvbridge.store.Member;
import io.kvbridge.store.internal.key.KeyMaker;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * Weighted rendezvous hashing. Each member draws a number for each span, and the least wins. So a member that
 * comes or goes moves only its own spans, and clients agree without talking. Immutable.
 */
final class Rendezvous {
    private final long[] seeds;
    private final double[] inverseWeights;

    Rendezvous(List<Member> members) {
        seeds = members.stream()
                .mapToLong(member -> KeyMaker.shortHash(member.address()))
                .toArray();
        inverseWeights =
                members.stream().mapToDouble(member -> 1 / member.weight()).toArray();
    }

    /** The positions of up to {@code count} usable members, the span's owner first. */
    int[] best(long span, int count, IntPredicate usable) {
        int[] best = new int[count];
        double[] draws = new double[count];
        Arrays.fill(draws, Double.POSITIVE_INFINITY);
        int found = 0;
        for (int member = 0; member < seeds.length; member++) {
            double uniform = (mix(span ^ seeds[member]) >>> 11) * 0x1p-53;
            // The draw is at least this, so most members are ruled out without a logarithm.
            if (uniform * inverseWeights[member] >= draws[count - 1] || !usable.test(member)) {
                continue;
            }
            double draw = -StrictMath.log1p(-uniform) * inverseWeights[member];
            if (draw < draws[count - 1]) {
                int place = count - 1;
                for (; place > 0 && draw < draws[place - 1]; place--) {
                    draws[place] = draws[place - 1];
                    best[place] = best[place - 1];
                }
                draws[place] = draw;
                best[place] = member;
                found = Math.min(count, found + 1);
            }
        }
        return Arrays.copyOf(best, found);
    }

    /** SplitMix64's finalizer. */
    private static long mix(long value) {
        long mixed = (value ^ (value >>> 30)) * 0xBF58476D1CE4E5B9L;
        mixed = (mixed ^ (mixed >>> 27)) * 0x94D049BB133111EBL;
        return mixed ^ (mixed >>> 31);
    }
}
