package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;
import static io.kvbridge.gpu.levelzero.LevelZero.check;

import io.kvbridge.bindings.generated.ze._ze_command_queue_group_properties_t;
import io.kvbridge.bindings.generated.ze._ze_device_memory_properties_t;
import io.kvbridge.bindings.generated.ze._ze_device_properties_t;
import io.kvbridge.bindings.generated.ze._ze_driver_properties_t;
import io.kvbridge.bindings.generated.ze._ze_pci_address_ext_t;
import io.kvbridge.bindings.generated.ze._ze_pci_ext_properties_t;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The handles that lead to one device, and what the driver says of it. */
record ZeDevice(MemorySegment driver, MemorySegment context, MemorySegment handle) {
    static final String PCI_ADDRESS = "%04x:%02x:%02x.%x";

    Map<String, String> identity() throws IOException {
        MemorySegment properties = LevelZero.properties(handle);
        Map<String, String> identity = new LinkedHashMap<>();
        identity.put("name", _ze_device_properties_t.name(properties).getString(0));
        identity.put(
                "pciId",
                "%04x:%04x"
                        .formatted(
                                _ze_device_properties_t.vendorId(properties),
                                _ze_device_properties_t.deviceId(properties)));
        identity.put("pciAddress", pciAddress());
        identity.put("memoryBytes", Long.toString(memoryBytes()));
        identity.put("driverVersion", driverVersion());
        return identity;
    }

    /** The ordinal of a group of engines that runs kernels, and so copies too. */
    int computeGroup() throws IOException {
        List<MemorySegment> groups = LevelZero.list(
                _ze_command_queue_group_properties_t.layout(),
                group -> _ze_command_queue_group_properties_t.stype(
                        group, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES()),
                "zeDeviceGetCommandQueueGroupProperties",
                (count, all) -> zeDeviceGetCommandQueueGroupProperties(handle, count, all));
        for (int ordinal = 0; ordinal < groups.size(); ordinal++) {
            int flags = _ze_command_queue_group_properties_t.flags(groups.get(ordinal));
            if ((flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE()) != 0) {
                return ordinal;
            }
        }
        throw new IOException("the device has no compute engine");
    }

    String pciAddress() {
        MemorySegment pci = _ze_pci_ext_properties_t.allocate(Arena.ofAuto());
        _ze_pci_ext_properties_t.stype(pci, ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES());
        if (zeDevicePciGetPropertiesExt(handle, pci) != ZE_RESULT_SUCCESS()) {
            return "unknown";
        }
        MemorySegment address = _ze_pci_ext_properties_t.address(pci);
        return PCI_ADDRESS.formatted(
                _ze_pci_address_ext_t.domain(address),
                _ze_pci_address_ext_t.bus(address),
                _ze_pci_address_ext_t.device(address),
                _ze_pci_address_ext_t.function(address));
    }

    private long memoryBytes() throws IOException {
        return LevelZero.list(
                        _ze_device_memory_properties_t.layout(),
                        memory -> _ze_device_memory_properties_t.stype(
                                memory, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES()),
                        "zeDeviceGetMemoryProperties",
                        (count, all) -> zeDeviceGetMemoryProperties(handle, count, all))
                .stream()
                .mapToLong(_ze_device_memory_properties_t::totalSize)
                .sum();
    }

    private String driverVersion() throws IOException {
        MemorySegment properties = _ze_driver_properties_t.allocate(Arena.ofAuto());
        _ze_driver_properties_t.stype(properties, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES());
        check(zeDriverGetProperties(driver, properties), "zeDriverGetProperties");
        return Integer.toUnsignedString(_ze_driver_properties_t.driverVersion(properties));
    }
}
