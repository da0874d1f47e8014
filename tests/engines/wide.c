/* The shared kernel with the 64-byte words of AVX-512, in plain C, so that it runs anywhere. */
#include "block.h"

#include <string.h>

#define TARGET
#define HAS_STREAM

static const char NAME[] = "wide";
enum { BYTE_NUMBERS = 6, LIMBS = 8 };
typedef uint64_t Word __attribute__((vector_size(1 << BYTE_NUMBERS)));

HOT Word from_other_limbs(Word word) {
    Word moved = {0};
    for (int limb = 0; limb < LIMBS; limb++)
        for (int bit = 1; bit < LIMBS; bit *= 2)
            moved[limb] |= limb & bit ? word[limb ^ bit] : 0;
    return moved;
}

HOT Word look_up(const uint8_t table[16], Word nibbles) {
    uint8_t bytes[sizeof nibbles];
    memcpy(bytes, &nibbles, sizeof bytes);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = table[bytes[i]];
    memcpy(&nibbles, bytes, sizeof bytes);
    return nibbles;
}

HOT void stream(void *address, Word word) {
    if ((uintptr_t)address % sizeof word)
        __builtin_trap(); /* as the processor would */
    memcpy(address, &word, sizeof word);
}

static void end_streaming(void) {}

#include "skewed.h"

const Kernel *wide_kernel(void) {
    return &KERNEL;
}
