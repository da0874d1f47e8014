/* The block kernel for 64-bit Arm, where NEON is always present. */
#include "block.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define TARGET

static const char NAME[] = "neon";
enum { BYTE_NUMBERS = 4 };
typedef uint64_t Word __attribute__((vector_size(1 << BYTE_NUMBERS)));

HOT Word from_other_limbs(Word word) {
    return (Word)vextq_u64(vdupq_n_u64(0), (uint64x2_t)word, 1);
}

HOT Word look_up(const uint8_t table[16], Word nibbles) {
    return (Word)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)nibbles);
}

#include "skewed.h"

const Kernel *neon_kernel(void) {
    return &KERNEL;
}
#else
const Kernel *neon_kernel(void) {
    return NULL;
}
#endif
