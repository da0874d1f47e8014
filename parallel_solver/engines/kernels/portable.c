/* The block kernel for any processor: the layer formula on 64-bit limbs. */
#include "block.h"

#include <string.h>

#define TARGET
#define HOT __attribute__((always_inline)) static inline

typedef uint64_t Vec;
enum { PART_BYTES = sizeof(Vec), GROUP = 32 };

/* Shifting a layer by a power of two adds that number to its positions. A shift that carries
 * is no move, and lands outside the next layer. */
HOT Vec resolve_limb(Vec won) {
    Vec layer = ~won & LIMB_LAYERS[0], lost = layer;
    for (int k = 1; k <= LIMB_NUMBERS; k++) {
        Vec parents = layer << 1 | layer << 2 | layer << 4 | layer << 8 | layer << 16 | layer << 32;
        layer = LIMB_LAYERS[k] & ~(won | parents);
        lost |= layer;
    }
    return lost;
}

HOT void resolve_part(const Word *won, Word *const *lost, Vec *solved, int start) {
    int limb = start / PART_BYTES;
    Vec bits[GROUP];
    for (int i = 0; i < GROUP; i++)
        bits[i] = won[i].limb[limb];
    for (int rest = limb; rest; rest &= rest - 1)
        for (int i = 0; i < GROUP; i++)
            bits[i] |= solved[(limb ^ (rest & -rest)) * GROUP + i];
    for (int i = 0; i < GROUP; i++)
        solved[limb * GROUP + i] = resolve_limb(bits[i]);
    for (int i = 0; i < GROUP; i++)
        lost[i]->limb[limb] = solved[limb * GROUP + i];
}

#include "tile.h"

const Kernel *portable_kernel(void) {
    static const Kernel kernel = {"portable", merge, resolve, pack, count_bits};
    return &kernel;
}
