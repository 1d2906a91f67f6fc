package io.kvbridge.store.internal.client;

import io.kvbridge.kv.EntryLayout;
import io.kvbridge.store.internal.key.KeyMaker;
import io.kvbridge.store.internal.key.Stretch;
import io.kvbridge.store.spi.Entry;
import java.util.List;
import java.util.stream.Stream;

/** The entries that hold the windows and the recurrent state at the end of a prefix. */
final class Ends {
    private Ends() {}

    /** One stretch for each run that is not of full attention. */
    static List<Stretch> of(Stretch prefix, EntryLayout layout) {
        return layout.runs(prefix.chain().size()).stream()
                .filter(run -> !run.name().isEmpty())
                .map(run -> of(prefix, run))
                .toList();
    }

    /** The run's entries, which descend from the prefix's last entry. */
    static Stretch of(Stretch prefix, EntryLayout.Run run) {
        Entry end = prefix.chain().getLast();
        return new Stretch(
                Stream.concat(Stream.of(end), KeyMaker.run(end, run, run.count()).stream())
                        .toList(),
                1);
    }

    /** One entry that exists if the prefix's end was stored. */
    static Entry sample(Stretch prefix, EntryLayout layout) {
        return KeyMaker.run(
                        prefix.chain().getLast(),
                        layout.runs(prefix.chain().size()).getLast(),
                        1)
                .getFirst();
    }
}
