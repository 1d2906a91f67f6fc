package io.kvbridge.hwprofiles.report;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Locale;

/** What a result was measured on. Results of one kind say nothing of another. */
public enum MachineKind {
    PHYSICAL,
    /** A virtual machine, Soft-RoCE, or one of several nodes that share a kernel. */
    VIRTUAL,
    SIMULATED,
    /** The report does not say. Those of 0.1.0 never do. */
    UNKNOWN;

    /** The key in {@link Machine#environment}, whose value is {@code yes} or {@code no}. */
    public static final String HYPERVISOR = "hypervisor";

    public static MachineKind of(Machine machine, boolean simulated) {
        if (simulated) {
            return SIMULATED;
        }
        String hypervisor = machine.environment().getOrDefault(HYPERVISOR, "");
        if (hypervisor.equals("yes") || machine.rdma().stream().anyMatch(nic -> nic.active() && nic.software())) {
            return VIRTUAL;
        }
        return hypervisor.equals("no") ? PHYSICAL : UNKNOWN;
    }

    /** The kind of a node that has the same kernel as another node. */
    public MachineKind sharingAKernel() {
        return this == SIMULATED ? this : VIRTUAL;
    }

    @JsonValue
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
