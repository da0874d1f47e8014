/* The block kernel for any processor, in plain shifts. */
#include "block.h"

#define TARGET
#define HAS_RESOLVE

static const char NAME[] = "portable";
enum { BYTE_NUMBERS = 4 };
typedef uint64_t Word __attribute__((vector_size(1 << BYTE_NUMBERS)));

HOT Word from_other_limbs(Word word) {
    return (Word){0, word[0]};
}

/* Layer by layer, where a layer is the bits with equally many numbers. A shift by a power of two
 * adds that number. One that carries is no move, and lands outside the next layer. */
HOT Word resolve(Word won) {
    const uint64_t each_byte = 0x0101010101010101;
    Word layer = ~won & each_byte, lost = layer;
    for (int k = 1; k <= BIT_NUMBERS; k++) {
        layer = (uint8_t)LIMB_LAYERS[k] * each_byte & ~(won | layer << 1 | layer << 2 | layer << 4);
        lost |= layer;
    }
    return lost;
}

#include "skewed.h"

const Kernel *portable_kernel(void) {
    return &KERNEL;
}
