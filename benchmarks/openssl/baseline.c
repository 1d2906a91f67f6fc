// What OpenSSL does for a scattered block batch over TLS 1.3 on loopback (Linux).
//
//   cc -O2 -pthread -o tls-baseline benchmarks/openssl/baseline.c -lssl -lcrypto
//   ./tls-baseline CERT KEY BLOCKS BLOCK_BYTES [SECONDS]
//
// The work is that of ../yardstick/baseline.c, with the cipher that the JDK prefers, AES-256-GCM. Blocks shorter than a
// record are packed. Prints "<GB/s> <median microseconds per batch>".
#define main yardstick_main
#include "../yardstick/baseline.c"
#undef main
#include <openssl/ssl.h>

enum { RECORD_BYTES = 16 << 10 };

static void require_progress(SSL *tls, int result) {
    int error = SSL_get_error(tls, result);
    require(result > 0 || error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE, "TLS");
}

static SSL *secured(int fd, int listens, const char *certificate, const char *key) {
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    require(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION)
            && SSL_CTX_set_ciphersuites(context, "TLS_AES_256_GCM_SHA384")
            && SSL_CTX_use_certificate_chain_file(context, certificate)
            && SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM), "loading the certificate");
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, CHUNK_BYTES);
    SSL *tls = SSL_new(context);
    SSL_set_fd(tls, fd);
    for (int result = 0; result <= 0; require_progress(tls, result)) result = (listens ? SSL_accept : SSL_connect)(tls);
    return tls;
}

static void tls_io(int sending, SSL *tls, char *at, size_t bytes) {
    while (bytes) {
        int moved = sending ? SSL_write(tls, at, bytes) : SSL_read(tls, at, bytes);
        require_progress(tls, moved);
        if (moved > 0) { at += moved; bytes -= moved; }
    }
}

static void move_batch(int sending, SSL *tls, char *pool, const size_t *order, size_t batch) {
    static char chunk[CHUNK_BYTES];
    struct iovec *iov = from;
    describe(iov, pool, order, batch);
    for (size_t left = blocks * block_bytes, bytes; left; left -= bytes) {
        bytes = block_bytes < RECORD_BYTES ? least(left, CHUNK_BYTES) : block_bytes;
        if (block_bytes >= RECORD_BYTES) { tls_io(sending, tls, iov++->iov_base, bytes); continue; }
        if (sending) iov = pack(1, iov, chunk, bytes);
        tls_io(sending, tls, chunk, bytes);
        if (!sending) iov = pack(0, iov, chunk, bytes);
    }
    tls_io(!sending, tls, chunk, 1);
}

int main(int argc, char **argv) {
    if (argc > 4) { blocks = atol(argv[3]); block_bytes = atol(argv[4]); }
    if (!blocks || !block_bytes || blocks > POOL_BYTES / block_bytes) {
        fputs("usage: tls-baseline CERT KEY BLOCKS BLOCK_BYTES [SECONDS]\na batch is at most 1 GiB\n", stderr);
        return 2;
    }
    double seconds = argc > 5 ? atof(argv[5]) : 2;
    slots = POOL_BYTES / block_bytes;
    from = malloc(blocks * sizeof *from);
    int fds[2];
    connected_pair(fds);
    signal(SIGCHLD, receiver_died);
    pid_t receiver = fork();
    require(receiver >= 0, "fork");
    int sending = receiver != 0;
    if (!sending) prctl(PR_SET_PDEATHSIG, SIGKILL);
    char *pool = new_pool(sending);
    size_t *order = shuffled_slots(1 + sending), batch = 0;
    SSL *tls = secured(fds[sending], sending, argv[1], argv[2]);
    while (!sending) move_batch(0, tls, pool, order, batch++);

    double *samples = malloc(MAX_SAMPLES * sizeof *samples), start = now();
    for (double began; batch < MAX_SAMPLES && ((began = now()) - start < seconds || !batch); batch++) {
        move_batch(1, tls, pool, order, batch);
        samples[batch] = now() - began;
    }
    signal(SIGCHLD, SIG_DFL);
    kill(receiver, SIGKILL);
    wait(0);
    qsort(samples, batch, sizeof *samples, ascending);
    printf("%.3f %.1f\n", blocks * block_bytes / samples[batch / 2] / 1e9, samples[batch / 2] * 1e6);
    return 0;
}
