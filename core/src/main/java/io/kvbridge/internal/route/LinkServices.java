package io.kvbridge.internal.route;

import io.kvbridge.Reason;
import io.kvbridge.internal.io.Connection;
import io.kvbridge.internal.io.Platform;
import io.kvbridge.internal.io.TlsContext;
import io.kvbridge.internal.memory.Pools;
import io.kvbridge.internal.value.Address;
import io.kvbridge.internal.value.Result;
import io.kvbridge.internal.value.SettingsImpl;
import io.kvbridge.internal.value.Tuning;
import io.kvbridge.internal.wire.Handshake;
import io.kvbridge.spi.Transport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a bridge gives each of its links. */
public record LinkServices(
        Platform platform,
        Handshake.Key key,
        @Nullable TlsContext tls,
        List<Address> addresses,
        SettingsImpl settings,
        Tuning tuning,
        Pools pools,
        InstalledPaths paths,
        RouteFactory routes) {

    /** Makes the kind of route that suits a transport. */
    public interface RouteFactory {
        Route create(Link link, InstalledPath path, Transport transport, boolean holderReads);
    }

    /** A connection that is yet to be dialled, to the owner on this host; or else one that has been accepted. */
    public Connection newConnection(@Nullable String ownerHost, Connection.Handler handler) {
        return new Connection(platform, key, tls, ownerHost, handler);
    }

    public Result tooManyPeers() {
        return Result.failure(Reason.BUSY, "the bridge already has " + tuning.maxPeers + " peers; raise max-peers");
    }
}
