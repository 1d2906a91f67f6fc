package io.kvbridge.gpu.levelzero;

import static io.kvbridge.bindings.generated.ze.ze_h.*;
import static io.kvbridge.gpu.levelzero.LevelZero.check;

import io.kvbridge.bindings.generated.ze._ze_command_queue_group_properties_t;
import io.kvbridge.bindings.generated.ze._ze_device_memory_properties_t;
import io.kvbridge.bindings.generated.ze._ze_device_properties_t;
import io.kvbridge.bindings.generated.ze._ze_driver_extension_properties_t;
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
        int ordinal = group(ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE(), 0);
        if (ordinal < 0) {
            throw new IOException("the device has no compute engine");
        }
        return ordinal;
    }

    /** The ordinal of a group that only copies, if there is one; otherwise that of the compute group. */
    int copyGroup() throws IOException {
        int ordinal =
                group(ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY(), ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE());
        return ordinal < 0 ? computeGroup() : ordinal;
    }

    boolean hasExtension(String name) throws IOException {
        return LevelZero.list(
                        _ze_driver_extension_properties_t.layout(),
                        _ -> {},
                        "zeDriverGetExtensionProperties",
                        (count, all) -> zeDriverGetExtensionProperties(driver, count, all))
                .stream()
                .anyMatch(extension -> _ze_driver_extension_properties_t
                        .name(extension)
                        .getString(0)
                        .equals(name));
    }

    /** It does not wait for work in flight. */
    void free(long address) throws IOException {
        check(zeMemFree(context, MemorySegment.ofAddress(address)), "zeMemFree");
    }

    private int group(int withFlag, int withoutFlag) throws IOException {
        List<MemorySegment> groups = LevelZero.list(
                _ze_command_queue_group_properties_t.layout(),
                group -> _ze_command_queue_group_properties_t.stype(
                        group, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES()),
                "zeDeviceGetCommandQueueGroupProperties",
                (count, all) -> zeDeviceGetCommandQueueGroupProperties(handle, count, all));
        for (int ordinal = 0; ordinal < groups.size(); ordinal++) {
            int flags = _ze_command_queue_group_properties_t.flags(groups.get(ordinal));
            if ((flags & withFlag) != 0 && (flags & withoutFlag) == 0) {
                return ordinal;
            }
        }
        return -1;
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
