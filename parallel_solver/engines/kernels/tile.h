/* The three passes over a tile, and the count of a table's bits, compiled once for each
 * instruction set.
 *
 * The including file defines the vector type Vec, the function prefixes TARGET and HOT, and
 * resolve_part(), which settles the moves inside GROUP words, PART_BYTES of each at a time.
 */
enum { WORD_VECS = WORD_BYTES / sizeof(Vec), PARTS = WORD_BYTES / PART_BYTES, INTO_L2 = 2 };

HOT Vec load(const Word *word, int part) {
    Vec value;
    memcpy(&value, (const char *)word + (size_t)part * sizeof value, sizeof value);
    return value;
}

HOT void store(Word *word, int part, Vec value) {
    memcpy((char *)word + (size_t)part * sizeof value, &value, sizeof value);
}

/* Sets each bit of the tile that is set in any child. */
TARGET static void merge(Word *tile, const Tiles *children, int squares) {
    for (int i = 0; i < squares; i++, tile += SQUARE_WORDS) {
        Vec won[SQUARE_WORDS][WORD_VECS] = {0};
        for (int child = 0; child < children->count; child++) {
            const Square *square = children->tile[child] + i;
            for (int k = 0; k < WORD_VECS; k++) {
                Vec low = load(&square->low, k), high = load(&square->high, k);
                Vec middle = load(&square->middle, k);
                won[0][k] |= low & ~middle;
                won[1][k] |= low & middle;
                won[2][k] |= high & middle;
                won[3][k] |= high & ~middle;
            }
        }
        for (int word = 0; word < SQUARE_WORDS; word++)
            for (int k = 0; k < WORD_VECS; k++)
                store(tile + word, k, won[word][k]);
    }
}

TARGET static void pack(Square *stored, const Word *tile, int squares) {
    for (int i = 0; i < squares; i++, tile += SQUARE_WORDS) {
        for (int k = 0; k < WORD_VECS; k++) {
            Vec one = load(tile + 1, k), two = load(tile + 2, k);
            store(&stored[i].low, k, load(tile, k) | one);
            store(&stored[i].high, k, load(tile + 3, k) | two);
            store(&stored[i].middle, k, one | two);
        }
    }
}

/* Collects all that wins in one word, short of the moves inside the word. */
HOT void gather(Word *won, const Word *tile, uint32_t index, const Word *marked) {
    Vec bits[WORD_VECS];
    for (int k = 0; k < WORD_VECS; k++)
        bits[k] = load(tile + index, k) | load(marked, k);
    for (uint32_t rest = index; rest; rest &= rest - 1)
        for (int k = 0; k < WORD_VECS; k++)
            bits[k] |= load(tile + (index ^ (rest & -rest)), k);
    for (int k = 0; k < WORD_VECS; k++)
        store(won, k, bits[k]);
}

/* merge() waits for memory and resolve() does not, so resolve() fetches ahead for it, a few
 * cache lines at a time. */
HOT void fetch_square(const Tiles *upcoming, int *fetched) {
    if (*fetched == TILE_SQUARES)
        return;
    for (int i = 0; i < upcoming->count; i++) {
        const Square *square = upcoming->tile[i] + *fetched;
        __builtin_prefetch(&square->low, 0, INTO_L2);
        __builtin_prefetch(&square->high, 0, INTO_L2);
        __builtin_prefetch(&square->middle, 0, INTO_L2);
    }
    ++*fetched;
}

/* Turns a tile of won bits into its losing bits. Words of one layer do not depend on each
 * other, so they are resolved in groups. */
TARGET static void resolve(Word *tile, const Shape *shape, int64_t spare, const Tiles *upcoming) {
    _Alignas(WORD_BYTES) Word won[GROUP] = {0}, discarded;
    Word *lost[GROUP];
    Vec solved[GROUP * WORD_VECS];
    int64_t word_sum = shape->sums[shape->distinct - 1];
    int fetched = 0;
    for (int layer = 0; layer <= shape->last_layer; layer++) {
        const Subset *word = shape->words + shape->layer_start[layer];
        const Subset *end = shape->words + shape->layer_start[layer + 1];
        /* A layer ascends by sum: first the words that are wholly won, then ever fewer bits. */
        for (; word < end && word->sum + word_sum <= spare; word++)
            memset(tile + word->index, 0, WORD_BYTES);
        int rank = word < end && word->sum <= spare ? shape->distinct : 0;
        while (word < end) {
            int size = 0;
            for (; size < GROUP && word < end; size++, word++) {
                while (rank > 0 && word->sum + shape->sums[rank - 1] > spare)
                    rank--;
                gather(won + size, tile, word->index, shape->lightest + rank);
                lost[size] = tile + word->index;
                if (size % (GROUP / PARTS) == GROUP / PARTS - 1)
                    fetch_square(upcoming, &fetched);
            }
            for (; size < GROUP; size++)
                lost[size] = &discarded;
            for (int start = 0; start < WORD_BYTES; start += PART_BYTES) {
                resolve_part(won, lost, solved, start);
                fetch_square(upcoming, &fetched);
            }
        }
    }
}

/* Adds to counts[k] the set bits whose index has k bits set. */
TARGET static void count_bits(uint64_t *counts, const uint8_t *bits, size_t limbs) {
    for (size_t i = 0; i < limbs; i++) {
        uint64_t limb, *from = counts + __builtin_popcountll(i);
        memcpy(&limb, bits + i * sizeof limb, sizeof limb);
        for (int k = 0; k <= LIMB_NUMBERS; k++)
            from[k] += (uint64_t)__builtin_popcountll(limb & LIMB_LAYERS[k]);
    }
}
