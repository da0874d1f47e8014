/* Builds the look-up tables that all blocks over the same numbers share. */
#include "block.h"

#include <string.h>

/* Lists the subsets in ascending order of their sums. Each number doubles the list: the subsets
 * with it are in the same order as those without, so the two are merged, from the back. */
static void list_by_sum(Subset *subsets, const int64_t *numbers, int count) {
    Subset without[TILE_WORDS / 2];
    subsets[0] = (Subset){0, 0};
    for (int bit = 0; bit < count; bit++) {
        int size = 1 << bit, plain = size - 1;
        memcpy(without, subsets, (size_t)size * sizeof *subsets);
        for (int with = size - 1; with >= 0;) {
            Subset extended = {without[with].sum + numbers[bit], without[with].index | 1u << bit};
            bool take_plain = plain >= 0 && without[plain].sum > extended.sum;
            subsets[plain + with + 1] = take_plain ? without[plain] : extended;
            plain -= take_plain;
            with -= !take_plain;
        }
    }
}

static void set_bit(Word *word, uint32_t bit) {
    word->limb[bit / 64] |= UINT64_C(1) << bit % 64;
}

static void rank_bits(Shape *shape) {
    Subset bits[WORD_BITS];
    list_by_sum(bits, shape->numbers, WORD_NUMBERS);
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
    int next[MAX_LAYER + 2] = {0};
    Subset by_sum[TILE_WORDS];
    list_by_sum(by_sum, shape->numbers + WORD_NUMBERS, shape->last_layer);
    for (int i = 0; i < words; i++)
        next[__builtin_popcount(i) + 1]++;
    for (int layer = 0; layer <= shape->last_layer; layer++)
        shape->layer_start[layer + 1] = next[layer + 1] += next[layer];
    for (int i = 0; i < words; i++)
        shape->words[next[__builtin_popcount(by_sum[i].index)]++] = by_sum[i];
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
