package io.kvbridge.hwprofiles.worker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Settings;
import io.kvbridge.hwprofiles.Samples;
import io.kvbridge.hwprofiles.profile.Suite;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class LinkMeterTest {
    private static final Suite SUITE =
            Samples.suite(List.of(), List.of(new Suite.Floor(16, 4096, "socket", 1)), List.of());
    private static final Settings LISTENING = Settings.defaults().listen("127.0.0.1:0");
    private static final LinkMeter.Order ORDER = new LinkMeter.Order("s", 1, 60_000);

    @Test
    void aReadingIsSoundOnlyIfAnotherNodesOwnBytesArrived() throws IOException {
        try (LinkMeter receiver = new LinkMeter(SUITE, LISTENING)) {
            LinkMeter.Offer offer;
            try (LinkMeter sender = new LinkMeter(SUITE, LISTENING)) {
                offer = sender.offer(ORDER);
                LinkMeter.Reading sound = receiver.read(offer);
                assertEquals(new LinkMeter.Reading(sound.gbPerSecond(), List.of("tcp"), ""), sound);
                assertTrue(sound.gbPerSecond() > 0);
                assertEquals(
                        "16 blocks arrived with wrong bytes",
                        receiver.read(new LinkMeter.Offer(ORDER, offer.ticket(), offer.seed() + 1))
                                .problem());
            }
            assertTrue(receiver.read(offer).problem().matches("(UNREACHABLE|PEER_LOST|STALE_TICKET).*"));
            assertEquals(
                    "both names lead to the same qualify-peer",
                    receiver.read(receiver.offer(ORDER)).problem());
        }
    }
}
