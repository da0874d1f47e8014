/* The block kernel: solves every position over the smallest numbers of a pool at once.
 *
 * A position is the set of numbers still in the pool, and its bit is set when the player to
 * move loses. A move removes a number, so children always lie at lower indexes. A *word* is one
 * vector register. The bits of a position's index, with the smallest number on the right:
 *
 *     | row in the block | word in the row | byte in the word | bit in the byte |
 *       the rest           up to 10          4, 5 or 6          3 numbers
 *
 * Stored plainly, the bytes of a word would depend on each other. So they are *skewed*: a byte
 * whose index has p bits set, called its *class*, is stored p rows late. With four bytes to a
 * word, and the rows A, B, C and D:
 *
 *     byte         3   2   1   0         Byte 3 of A has the children 2 and 1 of A, and these
 *     class        2   1   1   0         have the child 0 of A. All are one row further up.
 *
 *     step 0       .   .   .   A0        The last steps wrap round, into the bytes that the
 *     step 1       .   A2  A1  B0        first ones left empty. So no memory is added.
 *     step 2       A3  B2  B1  C0
 *     step 3       B3  C2  C1  D0
 *     step 4 = 0   C3  D2  D1  .
 *     step 5 = 1   D3  .   .   .
 *
 * Now all children of a word are in earlier words, at the same distance for every byte, and a
 * block is one pass in address order. skewed.h makes that pass, for every instruction set.
 * python.py gives the same answers in a few lines of Python.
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
    BIT_NUMBERS = 3,
    MAX_BYTE_NUMBERS = 6,
    MAX_WORD_BITS = 1 << (BIT_NUMBERS + MAX_BYTE_NUMBERS),
    MAX_WORD_NUMBERS = 10,
    GROUP_NUMBERS = 3, /* the words that differ only in these are solved together, in registers */
    MIN_BLOCK_NUMBERS = 11,
    MAX_ROW_BITS = 17, /* the numbers inside a row: two rows fit the nearest cache */
    LIMB_NUMBERS = 6,
    BUCKETS = 512,
    CACHE_LINE = 64,
};

/* [k]: the bits of a limb whose index has k bits set. */
static const uint64_t LIMB_LAYERS[LIMB_NUMBERS + 1] = {
    0x0000000000000001, 0x0000000100010116, 0x0001011601161668, 0x0116166816686880,
    0x1668688068808000, 0x6880800080000000, 0x8000000000000000,
};

/* For each nibble of won bits, the losing bits of that game of two numbers. A byte is two such
 * games, and a losing bit of the first wins the same bit of the second. */
static const uint8_t LOW_NIBBLE[16] = {9, 6, 9, 4, 9, 2, 9, 8, 1, 6, 1, 4, 1, 2, 1, 0};
static const uint8_t HIGH_NIBBLE[16] = {0x90, 0x60, 0x90, 0x40, 0x90, 0x20, 0x90, 0x80,
                                        0x10, 0x60, 0x10, 0x40, 0x10, 0x20, 0x10, 0x00};
static const uint64_t LOW_NIBBLES = 0x0F0F0F0F0F0F0F0F;

#define HOT TARGET __attribute__((always_inline)) static inline

/* A set of the bits of a word. A kernel with smaller words uses only its start. */
typedef struct {
    uint64_t limb[MAX_WORD_BITS / 64];
} Mask;

/* The words of a row that agree in the sum and the count of their numbers are of one sort. The
 * ending wins the same bits in all of them. */
typedef struct {
    int64_t sum;
    int count;
} Sort;

typedef struct Kernel Kernel;

/* What all blocks over the same numbers have in common. */
typedef struct {
    const Kernel *kernel;
    int count;                                   /* numbers in the block */
    int byte_numbers, word_numbers, row_numbers; /* how many choose the byte, word and row */
    int64_t numbers[MAX_BLOCK_NUMBERS];          /* ascending, then zeros */

    Mask classes[MAX_BYTE_NUMBERS + 1];
    Mask fewer[BIT_NUMBERS + MAX_BYTE_NUMBERS + 2]; /* [k]: the bits with fewer than k numbers */
    int distinct;                                   /* how many different sums the bits have */
    int64_t sums[MAX_WORD_BITS];                    /* those sums, ascending */
    Mask lightest[MAX_WORD_BITS + 1];    /* [k]: the bits whose sum is among the first k */
    int bucket_shift;                    /* a sum, shifted by this, is its bucket */
    uint16_t before_bucket[BUCKETS + 1]; /* how many sums are in earlier buckets */

    int sort_count;
    Sort sorts[1 << MAX_WORD_NUMBERS];       /* ascending by sum */
    uint16_t sort_of[1 << MAX_WORD_NUMBERS]; /* for each word of a row */
} Shape;

/* The solved blocks that are one move away from a block. */
typedef struct {
    int count;
    const void *block[MAX_NUMBERS];
} Children;

/* skewed.h, as compiled for one instruction set. */
struct Kernel {
    const char *name;
    int byte_numbers;
    void (*solve_block)(const Shape *shape, Ending ending, void *block, const Children *children,
                        void *scratch); /* NULL, or a block to solve in; see skewed.h */
    void (*unpack)(const Shape *shape, const void *block, void *bits);
    bool (*is_lost)(const Shape *shape, const void *block, size_t position);
    void (*count_bits)(uint64_t *counts, const uint8_t *bits, size_t limbs);
};

/* Each is NULL where the build or the processor lacks the instructions. */
const Kernel *avx512_kernel(void);
const Kernel *avx2_kernel(void);
const Kernel *neon_kernel(void);
const Kernel *portable_kernel(void);

void shape_init(Shape *shape, const Kernel *kernel, const int64_t *numbers, int count);

/* The bytes of a block with one bit for each position. Stored, it takes three quarters of that,
 * and a large one a little more. */
size_t unpacked_bytes(int count);
size_t block_bytes(int count);

/* The ending as seen from inside a row, or a word, whose index is taken off. The numbers that
 * make up the index begin at `numbers`. */
Ending ending_inside(Ending ending, const int64_t *numbers, unsigned index);

/* The bits of the first word of a table that are won if the largest number does not count. */
Mask won_without_largest(const Shape *shape, int64_t spare);

/* How many of the bits' sums are at most `limit`: an index into `lightest`. */
static inline int rank_of(const Shape *shape, int64_t limit) {
    if (limit < 0)
        return 0;
    if (limit >= shape->sums[shape->distinct - 1])
        return shape->distinct;
    const uint16_t *bucket = shape->before_bucket + (limit >> shape->bucket_shift);
    int low = bucket[0], high = bucket[1];
    if (shape->bucket_shift == 0)
        return high;
    while (low < high) {
        int middle = (low + high) / 2;
        if (shape->sums[middle] <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
