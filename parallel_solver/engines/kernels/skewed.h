/* The block kernel, compiled once for each instruction set. block.h explains the skew.
 *
 * The including file defines:
 *
 *     NAME              its name
 *     TARGET            the attribute that lets a function use its instructions
 *     Word              a vector of 2^BYTE_NUMBERS bytes, as 64-bit limbs
 *     from_other_limbs  the OR of a word moved up by one limb in each pair of limbs, by two in
 *                       each four, and so on
 *     look_up           for each byte of a word, that entry of a table of 16 bytes; or else
 *                       HAS_RESOLVE and its own `resolve`
 *     stream            with HAS_STREAM: a store to an aligned address that bypasses the caches
 *     end_streaming     with HAS_STREAM: makes those stores visible before any later one
 */
#include <string.h>

enum {
    CLASSES = BYTE_NUMBERS + 1,
    INSIDE_WORD = BIT_NUMBERS + BYTE_NUMBERS,
    MAX_WORDS = 1 << (MAX_ROW_BITS - INSIDE_WORD),
    GROUP_WORDS = 1 << GROUP_NUMBERS,
    SQUARE_WORDS = 4,
    GROUP_SQUARES = GROUP_WORDS / SQUARE_WORDS,
    RING = 8, /* a power of two, and at least CLASSES */
    FETCH_AHEAD = 1536, /* bytes */
    /* A streamed group is smaller if that makes it three cache lines, which is one square. */
    STREAMED_WORDS = sizeof(Word) == CACHE_LINE ? SQUARE_WORDS : GROUP_WORDS,
};

#define UNROLLED _Pragma("GCC unroll 16")

/* Four consecutive words, stored in the space of three. They differ in two numbers:
 *
 *       3          A losing position has no losing child, so a bit that is set in word 1 or
 *     /   \        word 2 is clear in words 0 and 3. `middle` says which pair a bit belongs
 *    1     2       to, and the pairs share the other two words.
 *     \   /
 *       0          low = 0 | 1      high = 2 | 3      middle = 1 | 2
 */
typedef struct __attribute__((packed)) {
    Word low, high, middle;
} Square;

/* For each sort of word in one row, which of its bits have a sum within some limit. */
typedef struct {
    int whole, some; /* all bits of the sorts before `whole`, and none from `some` on */
    uint16_t rank[MAX_WORDS];
} Ranks;

/* One step of the pass. Its bytes of class p belong to the row `number - p`. */
typedef struct {
    int number, first_class, last_class;
    Word outside; /* the bytes of the other classes, whose rows do not exist */

    Ending endings[RING]; /* these three are for each of the latest rows */
    Ranks within_spare[RING], finished[RING];
    Word won_by_sort[MAX_WORDS], scratch[MAX_WORDS];
    const Word *won;         /* the bits that the ending wins ... */
    const uint16_t *won_at;  /* ... and each word's index into those */
    int won_sorts;           /* the words of the sorts before this are wholly won */

    Square *stored, *output; /* the row's place; and in streaming, its place in the table, if due */
    const Square *previous;
    Word odd; /* the bytes whose rows are odd, and so have a child in the previous step */
    int whole_count, part_count; /* the stored rows in which all bytes, or some, have a child */
    int other_blocks;            /* the first so many of `whole` are rows of other blocks */
    const Square *whole[MAX_NUMBERS + MAX_BLOCK_NUMBERS], *part[MAX_BLOCK_NUMBERS];
    Word part_bytes[MAX_BLOCK_NUMBERS];
} Step;

HOT Word word_of(const Mask *mask) {
    Word word;
    memcpy(&word, mask, sizeof word);
    return word;
}

HOT const Square *stored_row(const Shape *shape, const void *block, int step) {
    size_t row = (size_t)(step & ((1 << shape->row_numbers) - 1));
    return (const Square *)block + (row << shape->word_numbers) / SQUARE_WORDS;
}

/* What the ending wins outright. */

TARGET static void find_ranks(Ranks *ranks, const Shape *shape, int64_t limit) {
    int sort = 0, count = shape->sort_count;
    while (sort < count && shape->sorts[sort].sum + shape->sums[shape->distinct - 1] <= limit)
        ranks->rank[sort++] = (uint16_t)shape->distinct;
    for (ranks->whole = sort; sort < count && shape->sorts[sort].sum <= limit; sort++)
        ranks->rank[sort] = (uint16_t)rank_of(shape, limit - shape->sorts[sort].sum);
    ranks->some = sort;
}

/* The step's class 0 begins a new row. */
TARGET static void begin_row(Step *step, const Shape *shape, Ending ending) {
    const int64_t *numbers = shape->numbers + INSIDE_WORD + shape->word_numbers;
    int at = step->number % RING;
    ending = step->endings[at] = ending_inside(ending, numbers, (unsigned)step->number);
    find_ranks(&step->within_spare[at], shape, ending.spare);
    /* What is within the spare is won anyway, finished or not. */
    bool matters = ending.horizon >= 0 && ending.finished > ending.spare;
    find_ranks(&step->finished[at], shape, matters ? ending.finished : -1);
}

/* For each sort from `first` on, the bits that are within the limit of their own row. */
HOT void skew_ranks(Word *bits, const Step *step, const Shape *shape, const Ranks ring[RING],
                    int first) {
    for (int sort = first; sort < shape->sort_count; sort++)
        bits[sort] = step->outside;
    for (int p = step->first_class; p <= step->last_class; p++) {
        const Ranks *ranks = &ring[(step->number - p) % RING];
        Word bytes = word_of(&shape->classes[p]);
        for (int sort = first, some = ranks->some; sort < some; sort++)
            bits[sort] |= bytes & word_of(&shape->lightest[ranks->rank[sort]]);
    }
}

HOT Word fewer_than(const Shape *shape, int count) {
    return word_of(&shape->fewer[count < 0 ? 0 : count > INSIDE_WORD ? INSIDE_WORD + 1 : count]);
}

TARGET static void mark_horizon(Step *step, const Shape *shape) {
    Word beyond[MAX_WORD_NUMBERS + 1] = {0}, reached[MAX_WORD_NUMBERS + 1] = {0}; /* by count */
    for (int p = step->first_class; p <= step->last_class; p++) {
        int horizon = step->endings[(step->number - p) % RING].horizon;
        for (int count = 0; count <= shape->word_numbers && count <= horizon; count++) {
            beyond[count] |= word_of(&shape->classes[p]) & fewer_than(shape, horizon - count);
            reached[count] |= word_of(&shape->classes[p]) & fewer_than(shape, horizon - count + 1);
        }
    }
    Word *finished = step->scratch;
    skew_ranks(finished, step, shape, step->finished, step->won_sorts);
    for (int sort = step->won_sorts; sort < shape->sort_count; sort++) {
        int count = shape->sorts[sort].count;
        step->won_by_sort[sort] |= beyond[count] | (reached[count] & ~finished[sort]);
    }
}

/* In a table's first row the largest number differs from word to word, and in its first word
 * from bit to bit. So here each word gets its own mask, and not its sort's. */
TARGET static void mark_first_row(Step *step, const Shape *shape, uint16_t *identity) {
    Word bytes = word_of(&shape->classes[step->number]);
    int64_t spare = step->endings[0].spare;
    const Mask first = won_without_largest(shape, spare);
    step->scratch[0] = step->won[step->won_at[0]] | (bytes & word_of(&first));
    identity[0] = 0;
    for (int bit = 0; bit < shape->word_numbers; bit++) {
        for (int word = 1 << bit; word < 2 << bit; word++) {
            int64_t others = shape->sorts[shape->sort_of[word - (1 << bit)]].sum;
            const Mask *light = &shape->lightest[rank_of(shape, spare - others)];
            step->scratch[word] = step->won[step->won_at[word]] | (bytes & word_of(light));
            identity[word] = (uint16_t)word;
        }
    }
    step->won = step->scratch;
    step->won_at = identity;
}

/* Sets `won`, `won_at` and `won_sorts`. Bytes that belong to no row count as won, so that they
 * come out as zeros. */
TARGET static void mark_won(Step *step, const Shape *shape, uint16_t *identity) {
    static const uint16_t ALL_ALIKE[MAX_WORDS];
    bool any_within_spare = false, any_horizon = false;
    step->won_sorts = shape->sort_count;
    for (int p = step->first_class; p <= step->last_class; p++) {
        int at = (step->number - p) % RING, whole = step->within_spare[at].whole;
        any_within_spare |= step->endings[at].spare >= 0;
        any_horizon |= step->endings[at].horizon >= 0;
        step->won_sorts = whole < step->won_sorts ? whole : step->won_sorts;
    }
    step->won = step->won_by_sort;
    if (!any_within_spare && !any_horizon) {
        step->won_by_sort[0] = step->outside;
        step->won_at = ALL_ALIKE;
        return;
    }
    step->won_at = shape->sort_of;
    for (int sort = 0; sort < step->won_sorts; sort++)
        step->won_by_sort[sort] = ~(Word){0};
    skew_ranks(step->won_by_sort, step, shape, step->within_spare, step->won_sorts);
    if (any_horizon)
        mark_horizon(step, shape);
    if (step->number < CLASSES && step->endings[0].without_largest)
        mark_first_row(step, shape, identity);
}

/* Where the children are. */

/* The step's bytes whose row has this bit set. Also says how many of its classes those are. */
HOT Word bytes_with_row_bit(const Step *step, const Shape *shape, int bit, int *count) {
    Word bytes = {0};
    *count = 0;
    for (int p = step->first_class; p <= step->last_class; p++) {
        if ((step->number - p) >> bit & 1) {
            bytes |= word_of(&shape->classes[p]);
            ++*count;
        }
    }
    return bytes;
}

TARGET static void find_children(Step *step, const Shape *shape, void *block,
                                 const Children *children) {
    int count;
    step->previous = stored_row(shape, block, step->number - 1);
    step->odd = bytes_with_row_bit(step, shape, 0, &count);
    step->whole_count = step->part_count = 0;
    step->other_blocks = children->count;
    for (int i = 0; i < children->count; i++) /* all blocks are skewed alike */
        step->whole[step->whole_count++] = stored_row(shape, children->block[i], step->number);
    for (int bit = 1; bit < shape->row_numbers; bit++) {
        const Square *row = stored_row(shape, block, step->number - (1 << bit));
        Word bytes = bytes_with_row_bit(step, shape, bit, &count);
        if (count > step->last_class - step->first_class) {
            step->whole[step->whole_count++] = row;
        } else if (count) {
            step->part_bytes[step->part_count] = bytes;
            step->part[step->part_count++] = row;
        }
    }
}

/* Solving a group of words. A position is won if the ending says so, or if a child loses.
 *
 * `size` is the number of words in the group. It and `streaming` are constants wherever these
 * functions are inlined, so that the words stay in registers. */

#ifndef HAS_RESOLVE
/* For each byte of won bits, the losing bits of that game of three numbers. */
HOT Word resolve(Word won) {
    Word low = look_up(LOW_NIBBLE, won & LOW_NIBBLES);
    return low | look_up(HIGH_NIBBLE, (won >> 4 & LOW_NIBBLES) | low);
}
#endif

/* ORs a group of stored words into `words`, but only in the given bytes. */
HOT void add_losing(Word *words, int size, const Square *squares, Word bytes) {
    UNROLLED for (int i = 0; i < size / SQUARE_WORDS; i++) {
        Word low = squares[i].low & bytes, high = squares[i].high & bytes;
        Word middle = squares[i].middle;
        words[SQUARE_WORDS * i] |= low & ~middle;
        words[SQUARE_WORDS * i + 1] |= low & middle;
        words[SQUARE_WORDS * i + 2] |= high & middle;
        words[SQUARE_WORDS * i + 3] |= high & ~middle;
    }
}

/* Moves each byte to all those that have one more number. */
HOT Word from_other_bytes(Word word) {
    typedef uint16_t Pairs __attribute__((vector_size(sizeof(Word))));
    typedef uint32_t Quads __attribute__((vector_size(sizeof(Word))));
    return (Word)((Pairs)word << 8) | (Word)((Quads)word << 16) | word << 32 |
           from_other_limbs(word);
}

HOT void fetch_ahead(const Square *squares, int size) {
    UNROLLED for (size_t at = 0; at < size / SQUARE_WORDS * sizeof(Square); at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)squares + FETCH_AHEAD + at));
}

/* `words` starts as zeros. `at` is the index of the group's first square in its row. */
HOT void solve_group(Word *words, int size, const Step *step, int at, bool streaming) {
    const Word all = ~(Word){0};
    add_losing(words, size, step->previous + at, all);
    UNROLLED for (int i = 0; i < size; i++)
        words[i] = step->won[step->won_at[at * SQUARE_WORDS + i]] | (words[i] & step->odd) |
                   from_other_bytes(words[i]);
    /* In streaming the block's own rows are in the scratch, which is in the caches already. */
    int fetched = streaming ? step->other_blocks : step->whole_count;
    for (int i = 0; i < fetched; i++) {
        fetch_ahead(step->whole[i] + at, size);
        add_losing(words, size, step->whole[i] + at, all);
    }
    for (int i = fetched; i < step->whole_count; i++)
        add_losing(words, size, step->whole[i] + at, all);
    for (int i = 0; i < step->part_count; i++)
        add_losing(words, size, step->part[i] + at, step->part_bytes[i]);
    for (int rest = at; rest; rest &= rest - 1)
        add_losing(words, size, step->stored + (at ^ (rest & -rest)), all);
    UNROLLED for (int i = 0; i < size; i++) {
        UNROLLED for (int bit = 0; bit < GROUP_NUMBERS; bit++)
            if (i >> bit & 1)
                words[i] |= words[i ^ 1 << bit];
        words[i] = resolve(words[i]);
    }
}

/* A step that has wrapped round keeps the bytes that are in its row already. */
HOT void store_group(const Word *words, int size, const Step *step, int at, bool streaming) {
    bool wrapped = step->first_class > 0;
    UNROLLED for (int i = 0; i < size / SQUARE_WORDS; i++) {
        Square *square = step->stored + at + i;
        Word one = words[SQUARE_WORDS * i + 1], two = words[SQUARE_WORDS * i + 2];
        Word low = words[SQUARE_WORDS * i] | one, high = words[SQUARE_WORDS * i + 3] | two;
        Word middle = one | two;
        square->low = low = wrapped ? low | square->low : low;
        square->high = high = wrapped ? high | square->high : high;
        square->middle = middle = wrapped ? middle | square->middle : middle;
#ifdef HAS_STREAM
        if (streaming && step->output) {
            char *output = (char *)(step->output + at + i);
            stream(output + offsetof(Square, low), low);
            stream(output + offsetof(Square, high), high);
            stream(output + offsetof(Square, middle), middle);
        }
#endif
    }
}

HOT void solve_groups(const Step *step, const Shape *shape, int size, bool streaming) {
    for (int word = 0; word < 1 << shape->word_numbers; word += size) {
        int at = word / SQUARE_WORDS;
        Word words[GROUP_WORDS];
        UNROLLED for (int i = 0; i < size; i++)
            words[i] = (Word){0};
        /* The last word of a group has all of its numbers. If that is wholly won, so are all. */
        if (shape->sort_of[word + size - 1] >= step->won_sorts)
            solve_group(words, size, step, at, streaming);
        if (!streaming)
            fetch_ahead(step->stored + at, size);
        store_group(words, size, step, at, streaming);
    }
}

TARGET static void solve_row(const Step *step, const Shape *shape) {
    solve_groups(step, shape, GROUP_WORDS, false);
}

TARGET static void stream_row(const Step *step, const Shape *shape) {
    solve_groups(step, shape, STREAMED_WORDS, true);
}

/* With a scratch block, the block is solved there, and each finished word is streamed out. The
 * table's memory is then only written: an ordinary store would first read it into the caches. */
TARGET static void solve_block(const Shape *shape, Ending ending, void *block,
                               const Children *children, void *scratch) {
#ifndef HAS_STREAM
    scratch = NULL;
#endif
    Step step;
    uint16_t identity[MAX_WORDS];
    void *solved = scratch ? scratch : block;
    int rows = 1 << shape->row_numbers;
    for (step.number = 0; step.number < rows + BYTE_NUMBERS; step.number++) {
        step.first_class = step.number < rows ? 0 : step.number - rows + 1;
        step.last_class = step.number < BYTE_NUMBERS ? step.number : BYTE_NUMBERS;
        step.outside = ~(Word){0};
        for (int p = step.first_class; p <= step.last_class; p++)
            step.outside &= ~word_of(&shape->classes[p]);
        step.stored = (Square *)stored_row(shape, solved, step.number);
        bool is_finished = step.number >= BYTE_NUMBERS; /* the first rows wait for the wrap */
        step.output = is_finished ? (Square *)stored_row(shape, block, step.number) : NULL;
        if (step.number < rows)
            begin_row(&step, shape, ending);
        mark_won(&step, shape, identity);
        find_children(&step, shape, solved, children);
        (scratch ? stream_row : solve_row)(&step, shape);
    }
#ifdef HAS_STREAM
    end_streaming();
#endif
}

/* Reading a solved block. */

TARGET static void unpack(const Shape *shape, const void *block, void *bits) {
    char *next = bits;
    for (int row = 0; row < 1 << shape->row_numbers; row++) {
        for (int at = 0; at < (1 << shape->word_numbers) / SQUARE_WORDS; at += GROUP_SQUARES) {
            Word words[GROUP_WORDS] = {0};
            for (int p = 0; p < CLASSES; p++)
                add_losing(words, GROUP_WORDS, stored_row(shape, block, row + p) + at,
                           word_of(&shape->classes[p]));
            memcpy(next, words, sizeof words);
            next += sizeof words;
        }
    }
}

TARGET static bool is_lost(const Shape *shape, const void *block, size_t position) {
    size_t bit = position % (1 << INSIDE_WORD), above = position >> INSIDE_WORD;
    size_t word = above % ((size_t)1 << shape->word_numbers), row = above >> shape->word_numbers;
    int step = (int)row + __builtin_popcountll(bit >> BIT_NUMBERS);
    Word words[GROUP_WORDS] = {0};
    add_losing(words, GROUP_WORDS,
               stored_row(shape, block, step) + word / GROUP_WORDS * GROUP_SQUARES, ~(Word){0});
    return words[word % GROUP_WORDS][bit / 64] >> bit % 64 & 1;
}

/* Adds to counts[k] the set bits of an unpacked block whose index has k bits set. */
TARGET static void count_bits(uint64_t *counts, const uint8_t *bits, size_t limbs) {
    for (size_t i = 0; i < limbs; i++) {
        uint64_t limb, *from = counts + __builtin_popcountll(i);
        memcpy(&limb, bits + i * sizeof limb, sizeof limb);
        for (int k = 0; k <= LIMB_NUMBERS; k++)
            from[k] += (uint64_t)__builtin_popcountll(limb & LIMB_LAYERS[k]);
    }
}

static const Kernel KERNEL = {NAME, BYTE_NUMBERS, solve_block, unpack, is_lost, count_bits};
