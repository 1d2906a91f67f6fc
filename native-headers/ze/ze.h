/* The part of Level Zero that kvbridge calls; symbols.txt lists it. */
#include <level_zero/ze_api.h>
#include <level_zero/zes_api.h>

/* Newer than the headers, and called only where the loader has them. */
ze_result_t ZE_APICALL zeDeviceSynchronize(ze_device_handle_t device);
ze_result_t ZE_APICALL zesInit(uint32_t flags);
ze_result_t ZE_APICALL zesDriverGet(uint32_t *count, zes_driver_handle_t *drivers);
ze_result_t ZE_APICALL zesDeviceGet(zes_driver_handle_t driver, uint32_t *count, zes_device_handle_t *devices);

/* Newer than the headers too, and used only where the driver lists the extension. */
#ifndef ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME
enum { ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC = 0x00020037 };
struct _ze_external_memmap_sysmem_ext_desc_t {
    ze_structure_type_t stype;
    const void *pNext;
    void *pSystemMemory;
    uint64_t size;
};
#endif
