/*
 * The one kernel: each group of threads copies one piece of a table. It is compiled to PTX, to SPIR-V, and for the CPU
 * inside the test doubles. The includer defines GLOBAL, the address space of device memory.
 */
typedef struct {
    unsigned long from;
    unsigned long to;
    unsigned long bytes;
} piece;

typedef unsigned int sixteen_bytes __attribute__((vector_size(16)));

static inline void copy_piece(piece work, unsigned int thread, unsigned int threads) {
    unsigned int bytes = (unsigned int) work.bytes;
    unsigned int alignment = (unsigned int) (work.from | work.to) | bytes;
    if (alignment % 16 == 0) {
        const GLOBAL sixteen_bytes *from = (const GLOBAL sixteen_bytes *) work.from;
        GLOBAL sixteen_bytes *to = (GLOBAL sixteen_bytes *) work.to;
        unsigned int count = bytes / 16;
        unsigned int i = thread;
        /* Four loads before the first store, since bandwidth is the bytes in flight over the latency. */
        for (; i + 3 * threads < count; i += 4 * threads) {
            sixteen_bytes a = from[i], b = from[i + threads], c = from[i + 2 * threads], d = from[i + 3 * threads];
            to[i] = a;
            to[i + threads] = b;
            to[i + 2 * threads] = c;
            to[i + 3 * threads] = d;
        }
        for (; i < count; i += threads) {
            to[i] = from[i];
        }
    } else if (alignment % 4 == 0) {
        for (unsigned int i = thread; i < bytes / 4; i += threads) {
            ((GLOBAL unsigned int *) work.to)[i] = ((const GLOBAL unsigned int *) work.from)[i];
        }
    } else {
        for (unsigned int i = thread; i < bytes; i += threads) {
            ((GLOBAL unsigned char *) work.to)[i] = ((const GLOBAL unsigned char *) work.from)[i];
        }
    }
}
