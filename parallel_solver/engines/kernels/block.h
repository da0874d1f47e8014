/* The block kernel: solves every position over the smallest numbers of a pool at once.
 *
 * A position is the set of numbers still in the pool, and its bit is set when the player to
 * move loses. A move removes a number, so children always lie at lower indexes. The bits of
 * an index, smallest number first:
 *
 *     | tile in the block | word in the tile | bit in the word |
 *       the rest            10 numbers         9 numbers
 *
 * A word is one cache line, and a tile stays in the processor's nearest caches.
 * python.py says the same thing in a few lines of Python.
 */
#ifndef BLOCK_H
#define BLOCK_H

#include "ending.h"

#include <stddef.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the block kernels need a little-endian processor"
#endif

enum {
    MAX_BLOCK_NUMBERS = 26,
    WORD_NUMBERS = 9,
    WORD_BITS = 1 << WORD_NUMBERS,
    WORD_BYTES = WORD_BITS / 8,
    WORD_LIMBS = WORD_BITS / 64,
    LIMB_NUMBERS = 6,
    MAX_LAYER = 10,
    TILE_NUMBERS = WORD_NUMBERS + MAX_LAYER,
    TILE_WORDS = 1 << MAX_LAYER,
    SQUARE_NUMBERS = WORD_NUMBERS + 2,
    SQUARE_WORDS = 4,
    TILE_SQUARES = TILE_WORDS / SQUARE_WORDS,
    MAX_CHILDREN = MAX_NUMBERS + MAX_BLOCK_NUMBERS,
};

typedef struct {
    uint64_t limb[WORD_LIMBS];
} Word;

/* Four consecutive words, stored in the space of three. They differ in two numbers:
 *
 *       3          A losing position has no losing child, so a bit that is set in word 1 or
 *     /   \        word 2 is clear in words 0 and 3. `middle` says which pair a bit belongs
 *    1     2       to, and the pairs share the other two words.
 *     \   /
 *       0          low = 0 | 1      high = 2 | 3      middle = 1 | 2
 */
typedef struct {
    Word low, high, middle;
} Square;

/* A word's place in its tile, or a bit's place in its word, with the sum of its numbers. */
typedef struct {
    int64_t sum;
    uint32_t index;
} Subset;

/* [k]: the bits of a limb whose index has k bits set. */
static const uint64_t LIMB_LAYERS[LIMB_NUMBERS + 1] = {
    0x0000000000000001, 0x0000000100010116, 0x0001011601161668, 0x0116166816686880,
    0x1668688068808000, 0x6880800080000000, 0x8000000000000000,
};

/* What all blocks over the same numbers have in common. */
typedef struct {
    int count;                          /* numbers in the block */
    int last_layer;                     /* numbers that choose the word in a tile */
    int64_t numbers[MAX_BLOCK_NUMBERS]; /* ascending, then zeros */
    int64_t tile_sum;                   /* of all the numbers inside a tile */

    int distinct;                 /* how many different sums the bits of a word have */
    int64_t sums[WORD_BITS];      /* those sums, ascending */
    Word lightest[WORD_BITS + 1]; /* [k]: the bits whose sum is one of the first k */
    Word fewer[WORD_NUMBERS + 2]; /* [k]: the bits with fewer than k numbers */

    Subset words[TILE_WORDS];       /* by layer (popcount), then by sum */
    int layer_start[MAX_LAYER + 2]; /* into words */
} Shape;

/* A list of stored tiles, or of blocks by their first tile. */
typedef struct {
    int count;
    const Square *tile[MAX_CHILDREN];
} Tiles;

/* The parts of the work that each instruction set does its own way; see tile.h. */
typedef struct {
    const char *name;
    void (*merge)(Word *tile, const Tiles *children, int squares);
    void (*resolve)(Word *tile, const Shape *shape, int64_t spare, const Tiles *upcoming);
    void (*pack)(Square *stored, const Word *tile, int squares);
    void (*count_bits)(uint64_t *counts, const uint8_t *bits, size_t limbs);
} Kernel;

/* Each is NULL where the build or the processor lacks the instructions. */
const Kernel *avx2_kernel(void);
const Kernel *neon_kernel(void);
const Kernel *portable_kernel(void);

void shape_init(Shape *shape, const int64_t *numbers, int count);
size_t block_squares(int count);
void solve_block(const Kernel *kernel, const Shape *shape, Ending ending, Square *block,
                 const Tiles *children);
void unpack(Word *words, const Square *block, size_t squares);
bool is_lost(const Square *block, size_t position);

#endif
