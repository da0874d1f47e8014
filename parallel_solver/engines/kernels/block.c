/* Solves a block tile by tile: mark what the ending wins, OR in the children, resolve, pack. */
#include "block.h"

#include <string.h>

static int highest_bit(uint32_t bits) {
    return 31 - __builtin_clz(bits);
}

/* The bits of a word whose sum is at most `limit`. */
static const Word *at_most(const Shape *shape, int64_t limit) {
    int low = 0, high = shape->distinct;
    if (limit < 0)
        return &shape->lightest[low];
    if (limit >= shape->sums[high - 1])
        return &shape->lightest[high];
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (shape->sums[middle] <= limit)
            low = middle;
        else
            high = middle;
    }
    return &shape->lightest[high];
}

/* The bits of a word that hold fewer than `count` numbers. */
static const Word *fewer_than(const Shape *shape, int count) {
    return &shape->fewer[count < 0 ? 0 : count > WORD_NUMBERS ? WORD_NUMBERS + 1 : count];
}

/* In a table's first tile the largest number differs from word to word, and in its first
 * word from bit to bit. */
static void mark_without_largest(Word *tile, const Shape *shape, int64_t spare) {
    const Word *light = at_most(shape, spare);
    for (uint32_t bit = 0; bit < WORD_BITS; bit++) {
        uint32_t rest = bit ? bit ^ (1u << highest_bit(bit)) : 0;
        tile->limb[bit / 64] |= (light->limb[rest / 64] >> rest % 64 & 1) << bit % 64;
    }
    for (int i = 1; i < 1 << shape->last_layer; i++) {
        Subset word = shape->words[i];
        int64_t largest = shape->numbers[WORD_NUMBERS + highest_bit(word.index)];
        light = at_most(shape, spare - word.sum + largest);
        for (int k = 0; k < WORD_LIMBS; k++)
            tile[word.index].limb[k] |= light->limb[k];
    }
}

static void mark_horizon(Word *tile, const Shape *shape, Ending ending) {
    for (int layer = 0; layer <= shape->last_layer && layer <= ending.horizon; layer++) {
        Word beyond = *fewer_than(shape, ending.horizon - layer);
        Word reached = *fewer_than(shape, ending.horizon - layer + 1);
        for (int i = shape->layer_start[layer]; i < shape->layer_start[layer + 1]; i++) {
            Subset word = shape->words[i];
            Word finished = *at_most(shape, ending.finished - word.sum);
            for (int k = 0; k < WORD_LIMBS; k++)
                tile[word.index].limb[k] |= beyond.limb[k] | (reached.limb[k] & ~finished.limb[k]);
        }
    }
}

/* The ending as seen from inside one tile: the numbers that choose the tile are taken off. */
static Ending ending_in_tile(const Shape *shape, Ending ending, uint32_t tile) {
    for (int bit = shape->count - TILE_NUMBERS - 1; bit >= 0; bit--) {
        if (!(tile >> bit & 1))
            continue;
        int64_t number = shape->numbers[TILE_NUMBERS + bit];
        ending.spare -= ending.without_largest ? 0 : number;
        ending.without_largest = false;
        ending.finished -= number;
        ending.horizon--;
    }
    return ending;
}

static bool wholly_won(const Shape *shape, Ending ending) {
    return shape->tile_sum <= ending.spare || WORD_NUMBERS + shape->last_layer < ending.horizon;
}

static void list_children(Tiles *found, const Square *block, const Tiles *blocks, uint32_t tile) {
    found->count = 0;
    for (int i = 0; i < blocks->count; i++)
        found->tile[found->count++] = blocks->tile[i] + (size_t)tile * TILE_SQUARES;
    for (uint32_t rest = tile; rest; rest &= rest - 1)
        found->tile[found->count++] = block + (size_t)(tile ^ (rest & -rest)) * TILE_SQUARES;
}

/* What the next tile will read and write, leaving out what this block has just touched. */
static void list_upcoming(Tiles *found, const Square *block, const Tiles *blocks, uint32_t next) {
    list_children(found, block, blocks, next);
    found->count = blocks->count;
    found->tile[found->count++] = block + (size_t)next * TILE_SQUARES;
}

size_t block_squares(int count) {
    return count > SQUARE_NUMBERS ? (size_t)1 << (count - SQUARE_NUMBERS) : 1;
}

void solve_block(const Kernel *kernel, const Shape *shape, Ending ending, Square *block,
                 const Tiles *children) {
    _Alignas(WORD_BYTES) Word tile[TILE_WORDS];
    int squares = (1 << shape->last_layer) / SQUARE_WORDS;
    uint32_t tiles = (uint32_t)(block_squares(shape->count) / (size_t)squares);
    for (uint32_t index = 0; index < tiles; index++) {
        Square *stored = block + (size_t)index * TILE_SQUARES;
        Ending here = ending_in_tile(shape, ending, index);
        if (wholly_won(shape, here)) {
            memset(stored, 0, (size_t)squares * sizeof *stored);
            continue;
        }
        Tiles list;
        list_children(&list, block, children, index);
        kernel->merge(tile, &list, squares);
        if (here.without_largest)
            mark_without_largest(tile, shape, here.spare);
        if (here.horizon >= 0)
            mark_horizon(tile, shape, here);
        list.count = 0;
        if (index + 1 < tiles)
            list_upcoming(&list, block, children, index + 1);
        kernel->resolve(tile, shape, here.spare, &list);
        kernel->pack(stored, tile, squares);
    }
}

void unpack(Word *words, const Square *block, size_t squares) {
    for (size_t i = 0; i < squares; i++, words += SQUARE_WORDS) {
        Square square = block[i];
        for (int k = 0; k < WORD_LIMBS; k++) {
            words[0].limb[k] = square.low.limb[k] & ~square.middle.limb[k];
            words[1].limb[k] = square.low.limb[k] & square.middle.limb[k];
            words[2].limb[k] = square.high.limb[k] & square.middle.limb[k];
            words[3].limb[k] = square.high.limb[k] & ~square.middle.limb[k];
        }
    }
}

bool is_lost(const Square *block, size_t position) {
    const Square *square = block + (position >> SQUARE_NUMBERS);
    size_t word = position / WORD_BITS % SQUARE_WORDS, limb = position % WORD_BITS / 64;
    uint64_t shared = (word < 2 ? square->low : square->high).limb[limb];
    uint64_t pair = word == 1 || word == 2 ? square->middle.limb[limb] : ~square->middle.limb[limb];
    return (shared & pair) >> position % 64 & 1;
}
