/* The part of Level Zero that kvbridge calls; symbols.txt lists it. */
#include <level_zero/ze_api.h>
#include <level_zero/zes_api.h>

/* Newer than the headers, and called only where the loader has them. */
ze_result_t ZE_APICALL zeDeviceSynchronize(ze_device_handle_t device);
ze_result_t ZE_APICALL zesInit(uint32_t flags);
ze_result_t ZE_APICALL zesDriverGet(uint32_t *count, zes_driver_handle_t *drivers);
ze_result_t ZE_APICALL zesDeviceGet(zes_driver_handle_t driver, uint32_t *count, zes_device_handle_t *devices);
