/* The block kernel for 64-bit Arm, where NEON is always present. */
#include "block.h"

#ifdef __aarch64__
#include <arm_neon.h>
#include <string.h>

#define TARGET
#define HOT __attribute__((always_inline)) static inline

typedef uint8x16_t Vec;
enum { LANES = 1 };

HOT Vec zip_low(Vec a, Vec b) {
    return vzip1q_u8(a, b);
}

HOT Vec zip_high(Vec a, Vec b) {
    return vzip2q_u8(a, b);
}

HOT Vec look_up(const uint8_t *table, Vec nibbles) {
    return vqtbl1q_u8(vld1q_u8(table), nibbles);
}

HOT Vec load_row(const Word *words, int start) {
    return vld1q_u8((const uint8_t *)words + start);
}

HOT void store_row(Word *const *words, int start, Vec row) {
    vst1q_u8((uint8_t *)words[0] + start, row);
}

#include "transposed.h"

#include "tile.h"

const Kernel *neon_kernel(void) {
    static const Kernel kernel = {"neon", merge, resolve, pack, count_bits};
    return &kernel;
}
#else
const Kernel *neon_kernel(void) {
    return NULL;
}
#endif
