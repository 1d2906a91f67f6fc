package io.kvbridge.transport.rdma;

import io.kvbridge.transport.rdma.verbs.Gid;
import io.kvbridge.transport.rdma.verbs.Nic;
import io.kvbridge.transport.rdma.verbs.Port;
import io.kvbridge.transport.rdma.verbs.QueuePair;

/** An active port of this bridge, with the address chosen for it. Two are equal if a session could not tell them apart. */
record Rail(Nic nic, int port, long maxMessageBytes, RailAddress endpoint) {
    QueuePair.Addressing addressingOf(RailAddress peer, RdmaOptions options) {
        return new QueuePair.Addressing(
                endpoint.gid().index(),
                peer.gid(),
                peer.lid(),
                endpoint.needsGlobalRoute() || peer.needsGlobalRoute() || !endpoint.sharesSubnetWith(peer),
                Math.min(endpoint.mtu(), peer.mtu()),
                options.serviceLevel,
                options.trafficClass,
                options.ackTimeout,
                Math.min(nic.limits().readsIssued(), peer.readsServed()));
    }

    String description() {
        Gid gid = endpoint.gid();
        return "%s (driver %s, %s, %d Gb/s, MTU %d, %sGID %d %s)"
                .formatted(
                        endpoint.name(),
                        Topology.driverOf(nic.sysfs()),
                        gid.type(),
                        endpoint.gigabits(),
                        Port.mtuBytes(endpoint.mtu()),
                        gid.type() == Gid.Type.INFINIBAND ? "LID " + endpoint.lid() + ", " : "",
                        gid.index(),
                        gid.address().getHostAddress());
    }
}
