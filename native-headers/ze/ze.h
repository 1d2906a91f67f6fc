/* The part of Level Zero that kvbridge calls; symbols.txt lists it. */
#include <level_zero/ze_api.h>

/* Newer than the header, and called only where the loader has it. */
ze_result_t ZE_APICALL zeDeviceSynchronize(ze_device_handle_t device);
