/* The kernel's entry point, for both vendors. */
#define GLOBAL __global
#include "copy_pieces.h"

#ifdef __NVPTX__
#define GROUP __nvvm_read_ptx_sreg_ctaid_x()
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define THREADS __nvvm_read_ptx_sreg_ntid_x()
#else
#define GROUP get_group_id(0)
#define THREAD get_local_id(0)
#define THREADS get_local_size(0)
#endif

__kernel void copy_pieces(const __global piece *table) {
    copy_piece(table[GROUP], THREAD, THREADS);
}
