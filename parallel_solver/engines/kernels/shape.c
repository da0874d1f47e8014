/* Builds the look-up tables that all blocks over the same numbers share. */
#include "block.h"

#include <stdlib.h>
#include <string.h>

static int by_sum(const void *left, const void *right) {
    const Subset *a = left, *b = right;
    if (a->sum != b->sum)
        return a->sum < b->sum ? -1 : 1;
    return (int)a->index - (int)b->index;
}

static int by_layer_then_sum(const void *left, const void *right) {
    const Subset *a = left, *b = right;
    int gap = __builtin_popcount(a->index) - __builtin_popcount(b->index);
    return gap ? gap : by_sum(left, right);
}

static void list_subsets(Subset *subsets, const int64_t *numbers, int count) {
    subsets[0] = (Subset){0, 0};
    for (uint32_t i = 1; i < 1u << count; i++)
        subsets[i] = (Subset){subsets[i & (i - 1)].sum + numbers[__builtin_ctz(i)], i};
}

static void set_bit(Word *word, uint32_t bit) {
    word->limb[bit / 64] |= UINT64_C(1) << bit % 64;
}

static void rank_bits(Shape *shape) {
    Subset bits[WORD_BITS];
    list_subsets(bits, shape->numbers, WORD_NUMBERS);
    qsort(bits, WORD_BITS, sizeof *bits, by_sum);
    for (int i = 0; i < WORD_BITS; i++) {
        if (i == 0 || bits[i].sum != bits[i - 1].sum) {
            shape->sums[shape->distinct++] = bits[i].sum;
            shape->lightest[shape->distinct] = shape->lightest[shape->distinct - 1];
        }
        set_bit(&shape->lightest[shape->distinct], bits[i].index);
        for (int k = __builtin_popcount(bits[i].index) + 1; k <= WORD_NUMBERS + 1; k++)
            set_bit(&shape->fewer[k], bits[i].index);
    }
}

static void order_words(Shape *shape) {
    int words = 1 << shape->last_layer;
    list_subsets(shape->words, shape->numbers + WORD_NUMBERS, shape->last_layer);
    qsort(shape->words, (size_t)words, sizeof *shape->words, by_layer_then_sum);
    for (int i = 0; i < words; i++)
        shape->layer_start[__builtin_popcount(shape->words[i].index) + 1] = i + 1;
}

/* A block smaller than a square is padded with zeros, whose positions nothing real depends on. */
void shape_init(Shape *shape, const int64_t *numbers, int count) {
    int in_tile = count < TILE_NUMBERS ? count : TILE_NUMBERS;
    memset(shape, 0, sizeof *shape);
    memcpy(shape->numbers, numbers, (size_t)count * sizeof *numbers);
    shape->count = count;
    shape->last_layer = (in_tile > SQUARE_NUMBERS ? in_tile : SQUARE_NUMBERS) - WORD_NUMBERS;
    for (int i = 0; i < in_tile; i++)
        shape->tile_sum += numbers[i];
    rank_bits(shape);
    order_words(shape);
}
