/* What the block kernels share: how a block is divided, and the tables for its ending. */
#include "block.h"

#include <string.h>

enum { ROWS_WANTED = 4 }; /* the numbers that should choose the row, as wrapping adds steps */

/* A word's place in its row, or a bit's place in its word, with the sum of its numbers. */
typedef struct {
    int64_t sum;
    uint32_t index;
} Subset;

static int highest_bit(uint32_t bits) {
    return 31 - __builtin_clz(bits);
}

static void set_bit(Mask *mask, uint32_t bit) {
    mask->limb[bit / 64] |= UINT64_C(1) << bit % 64;
}

/* Lists the subsets in ascending order of their sums. Each number doubles the list: the subsets
 * with it are in the same order as those without, so the two are merged, from the back. */
static void list_by_sum(Subset *subsets, const int64_t *numbers, int count) {
    Subset without[1 << (MAX_WORD_NUMBERS - 1)];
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

static void describe_bits(Shape *shape) {
    Subset bits[MAX_WORD_BITS];
    int in_word = BIT_NUMBERS + shape->byte_numbers;
    list_by_sum(bits, shape->numbers, in_word);
    for (int i = 0; i < 1 << in_word; i++) {
        if (i == 0 || bits[i].sum != bits[i - 1].sum) {
            shape->sums[shape->distinct++] = bits[i].sum;
            shape->lightest[shape->distinct] = shape->lightest[shape->distinct - 1];
        }
        uint32_t bit = bits[i].index;
        set_bit(&shape->lightest[shape->distinct], bit);
        set_bit(&shape->classes[__builtin_popcount(bit >> BIT_NUMBERS)], bit);
        for (int k = __builtin_popcount(bit) + 1; k <= in_word + 1; k++)
            set_bit(&shape->fewer[k], bit);
    }
}

static void fill_buckets(Shape *shape) {
    while (shape->sums[shape->distinct - 1] >> shape->bucket_shift >= BUCKETS)
        shape->bucket_shift++;
    for (int bucket = 0, rank = 0; bucket <= BUCKETS; bucket++) {
        while (rank < shape->distinct && shape->sums[rank] >> shape->bucket_shift < bucket)
            rank++;
        shape->before_bucket[bucket] = (uint16_t)rank;
    }
}

static void sort_words(Shape *shape) {
    Subset words[1 << MAX_WORD_NUMBERS];
    list_by_sum(words, shape->numbers + BIT_NUMBERS + shape->byte_numbers, shape->word_numbers);
    for (int i = 0, same_sum = 0; i < 1 << shape->word_numbers; i++) {
        if (i > 0 && words[i].sum != words[i - 1].sum)
            same_sum = shape->sort_count;
        int sort = same_sum, count = __builtin_popcount(words[i].index);
        while (sort < shape->sort_count && shape->sorts[sort].count != count)
            sort++;
        if (sort == shape->sort_count)
            shape->sorts[shape->sort_count++] = (Sort){words[i].sum, count};
        shape->sort_of[words[i].index] = (uint16_t)sort;
    }
}

/* A small block is padded with zeros, whose positions nothing real depends on. */
static int padded(int count) {
    return count > MIN_BLOCK_NUMBERS ? count : MIN_BLOCK_NUMBERS;
}

void shape_init(Shape *shape, const Kernel *kernel, const int64_t *numbers, int count) {
    if (padded(count) < BIT_NUMBERS + kernel->byte_numbers + GROUP_NUMBERS)
        kernel = portable_kernel(); /* the block would not fill one group of such large words */
    memset(shape, 0, sizeof *shape);
    memcpy(shape->numbers, numbers, (size_t)count * sizeof *numbers);
    int in_word = BIT_NUMBERS + kernel->byte_numbers, rest = padded(count) - in_word;
    int word_numbers = rest - ROWS_WANTED, most = MAX_ROW_BITS - in_word;
    word_numbers = word_numbers < GROUP_NUMBERS ? GROUP_NUMBERS : word_numbers;
    shape->kernel = kernel;
    shape->count = count;
    shape->byte_numbers = kernel->byte_numbers;
    shape->word_numbers = word_numbers < most ? word_numbers : most;
    shape->row_numbers = rest - shape->word_numbers;
    describe_bits(shape);
    fill_buckets(shape);
    sort_words(shape);
}

size_t unpacked_bytes(int count) {
    return (size_t)1 << (padded(count) - BIT_NUMBERS);
}

/* A block's children are all read at the same offset. If they lay a multiple of 4 KiB apart, they
 * would compete for one set of each cache. So large blocks are a few lines further apart. */
size_t block_bytes(int count) {
    enum { SPACED_FROM = 20, GAP = 5 * CACHE_LINE };
    return unpacked_bytes(count) / 4 * 3 + (count >= SPACED_FROM ? GAP : 0);
}

Ending ending_inside(Ending ending, const int64_t *numbers, unsigned index) {
    if (index && ending.without_largest) {
        ending.spare += numbers[highest_bit(index)];
        ending.without_largest = false;
    }
    for (; index; index &= index - 1) {
        ending.spare -= numbers[__builtin_ctz(index)];
        ending.finished -= numbers[__builtin_ctz(index)];
        ending.horizon--;
    }
    return ending;
}

Mask won_without_largest(const Shape *shape, int64_t spare) {
    const Mask *light = &shape->lightest[rank_of(shape, spare)];
    Mask won = {{light->limb[0] & 1}}; /* the bits from 2^k on are like those from 0 on */
    for (int size = 1; size < 64; size *= 2)
        won.limb[0] |= (light->limb[0] & ((UINT64_C(1) << size) - 1)) << size;
    for (uint32_t limb = 1; limb < MAX_WORD_BITS / 64; limb++)
        won.limb[limb] = light->limb[limb ^ 1u << highest_bit(limb)];
    return won;
}
