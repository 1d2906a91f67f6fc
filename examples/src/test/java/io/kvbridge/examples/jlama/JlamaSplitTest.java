package io.kvbridge.examples.jlama;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.kvbridge.Reason;
import io.kvbridge.examples.jlama.Engine.Generation;
import io.kvbridge.examples.jlama.JlamaSplit.Served;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class JlamaSplitTest {
    @Test
    void splitJlamaGeneratesWhatItDoesInOneProcessEvenIfPrefillIsKilled(@TempDir Path folder) throws Exception {
        try (JlamaSplit split = new JlamaSplit(TinyModel.write(folder))) {
            Generation expected = split.inOneProcess();
            assertNotEquals(expected.tokens(), split.withoutTransfer().tokens());

            Served whole = split.serve(false);
            assertTrue(whole.transfer().succeeded(), whole.transfer().detail());
            assertEquals(expected, whole.generation());

            Served cut = split.serve(true);
            assertEquals(Reason.PEER_LOST, cut.transfer().reason());
            assertEquals(2, cut.layersLoaded());
            assertEquals(expected, cut.generation());
        }
    }
}
