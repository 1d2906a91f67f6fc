package io.kvbridge.kv;

import static io.kvbridge.kv.Meeting.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Only text is compared here: nothing is looked up or dialled. */
class AllowedHostsTest {
    private final AllowedHosts hosts =
            new AllowedHosts(List.of(" Prefill-0.example ", "192.0.2.0/25", "2001:db8::/32"));

    @ParameterizedTest
    @ValueSource(strings = {"prefill-0.example:1", "PREFILL-0.example:65535", "192.0.2.127:80", "[2001:DB8::7]:80"})
    void listedNamesAndAddressesInListedNetworksAreAllowed(String address) {
        assertEquals(address, hosts.require(address));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "prefill-1.example:80",
                "192.0.2.128:80",
                "192.0.2.010:80",
                "192.0.513:80",
                "192.0.2.1.example:80",
                "[2001:db9::1]:80"
            })
    void otherHostsAndOddSpellingsAreNot(String address) {
        assertRefused("not among those that decode may dial", () -> hosts.require(address));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "192.0.2.1", "192.0.2.1:0", "192.0.2.1:65536", "a@192.0.2.1:80", "192.0.2.1:80\n"})
    void aMalformedAddressIsRefusedEvenIfAnyHostIsAllowed(String address) {
        assertRefused("prefill address must be", () -> new AllowedHosts(List.of("*")).require(address));
    }

    @Test
    void aMalformedListIsRefused() {
        assertRefused("name the hosts", () -> new AllowedHosts(List.of()));
        assertRefused("with no port", () -> new AllowedHosts(List.of("prefill.example:80")));
        assertRefused("from 0 to 32", () -> new AllowedHosts(List.of("192.0.2.0/33")));
    }
}
