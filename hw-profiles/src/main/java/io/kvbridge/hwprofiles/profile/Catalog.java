package io.kvbridge.hwprofiles.profile;

import java.util.Optional;

/** The cases and baselines that a profile may name. */
public interface Catalog {
    /** Why this suite cannot run the case, as the rest of a sentence that begins with its name; empty if it can. */
    Optional<String> refuseCase(Suite suite, String caseName);

    /** The same for the baseline of a speed floor. */
    Optional<String> refuseBaseline(Suite suite, Suite.Floor floor);
}
