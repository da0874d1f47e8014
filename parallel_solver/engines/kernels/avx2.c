/* The block kernel for x86-64 processors with AVX2. */
#include "block.h"

#ifdef __x86_64__
#include "x86.h"

#define TARGET __attribute__((target("avx2,bmi,popcnt")))

static const char NAME[] = "avx2";
enum { BYTE_NUMBERS = 5 };
typedef uint64_t Word __attribute__((vector_size(1 << BYTE_NUMBERS)));

HOT Word from_other_limbs(Word word) {
    enum { LOWER_LANE_UP = 0x08 }; /* and zeros in its place */
    __m256i lanes = (__m256i)word;
    return (Word)_mm256_bslli_epi128(lanes, 8) |
           (Word)_mm256_permute2x128_si256(lanes, lanes, LOWER_LANE_UP);
}

HOT Word look_up(const uint8_t table[16], Word nibbles) {
    __m256i in_each_lane = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (Word)_mm256_shuffle_epi8(in_each_lane, (__m256i)nibbles);
}

HOT void stream(void *address, Word word) {
    _mm256_stream_si256(address, (__m256i)word);
}

#include "skewed.h"

const Kernel *avx2_kernel(void) {
    return x86_runs(bit_AVX2 | bit_BMI, AVX_REGISTERS) ? &KERNEL : NULL;
}
#else
const Kernel *avx2_kernel(void) {
    return NULL;
}
#endif
