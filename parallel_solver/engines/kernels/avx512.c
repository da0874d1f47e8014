/* The block kernel for x86-64 processors with AVX-512. */
#include "block.h"

#ifdef __x86_64__
#include "x86.h"

#define TARGET __attribute__((target("avx512f,avx512bw,bmi,popcnt")))

static const char NAME[] = "avx512";
enum { BYTE_NUMBERS = 6 };
typedef uint64_t Word __attribute__((vector_size(1 << BYTE_NUMBERS)));

HOT Word from_other_limbs(Word word) {
    enum { ODD_LANES = 0xCC, UPPER_HALF = 0xF0 }; /* a bit for each limb; a lane has two */
    __m512i lanes = (__m512i)word;
    return (Word)_mm512_bslli_epi128(lanes, 8) |
           (Word)_mm512_maskz_shuffle_i64x2(ODD_LANES, lanes, lanes, _MM_SHUFFLE(2, 2, 0, 0)) |
           (Word)_mm512_maskz_shuffle_i64x2(UPPER_HALF, lanes, lanes, _MM_SHUFFLE(1, 0, 1, 0));
}

HOT Word look_up(const uint8_t table[16], Word nibbles) {
    __m512i in_each_lane = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (Word)_mm512_shuffle_epi8(in_each_lane, (__m512i)nibbles);
}

HOT void stream(void *address, Word word) {
    _mm512_stream_si512(address, (__m512i)word);
}

#include "skewed.h"

const Kernel *avx512_kernel(void) {
    return x86_runs(bit_AVX512F | bit_AVX512BW | bit_BMI, AVX512_REGISTERS) ? &KERNEL : NULL;
}
#else
const Kernel *avx512_kernel(void) {
    return NULL;
}
#endif
