/* The block kernel for x86-64 processors with AVX2. */
#include "block.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#define TARGET __attribute__((target("avx2,bmi,popcnt")))
#define HOT TARGET __attribute__((always_inline)) static inline

typedef uint8_t Vec __attribute__((vector_size(32)));
enum { LANES = 2 };

HOT Vec zip_low(Vec a, Vec b) {
    return (Vec)_mm256_unpacklo_epi8((__m256i)a, (__m256i)b);
}

HOT Vec zip_high(Vec a, Vec b) {
    return (Vec)_mm256_unpackhi_epi8((__m256i)a, (__m256i)b);
}

HOT Vec look_up(const uint8_t *table, Vec nibbles) {
    __m256i both = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (Vec)_mm256_shuffle_epi8(both, (__m256i)nibbles);
}

HOT Vec load_row(const Word *words, int start) {
    return (Vec)_mm256_loadu2_m128i((const void *)((const char *)(words + 1) + start),
                                    (const void *)((const char *)words + start));
}

HOT void store_row(Word *const *words, int start, Vec row) {
    _mm256_storeu2_m128i((void *)((char *)words[1] + start), (void *)((char *)words[0] + start),
                         (__m256i)row);
}

#include "transposed.h"

#include "tile.h"

const Kernel *avx2_kernel(void) {
    static const Kernel kernel = {"avx2", merge, resolve, pack, count_bits};
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") ? &kernel : NULL;
}
#else
const Kernel *avx2_kernel(void) {
    return NULL;
}
#endif
