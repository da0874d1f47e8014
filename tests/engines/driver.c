/* Runs the kernels without Python, so that they can be tested on another architecture.
 *
 * In, for each game:  count spare without_largest horizon finished number...
 * Out, for each kernel: its name, and a digit for each first move, 1 if the child loses.
 * A block kernel adds a checksum of all positions.
 */
#include "block.h"
#include "search.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SEARCHED = 16, MEMO_BITS = 12, HISTORY_BITS = 8 };

typedef struct {
    int64_t numbers[MAX_NUMBERS];
    Ending ending;
} Game;

const Kernel *wide_kernel(void);

static bool always(void *context) {
    return true;
}

/* Adler-32 of every bit of a block, for blocks that fill whole bytes. */
static uint32_t checksum(const Shape *shape, const void *block) {
    enum { MODULUS = 65521 };
    uint8_t *bits = malloc(unpacked_bytes(shape->count));
    uint32_t low = 1, high = 0;
    shape->kernel->unpack(shape, block, bits);
    for (size_t i = 0; i < ((size_t)1 << shape->count) / 8; i++) {
        low = (low + bits[i]) % MODULUS;
        high = (high + low) % MODULUS;
    }
    free(bits);
    return high << 16 | low;
}

static void run_blocks(const Kernel *kernel, const Game *game, int count) {
    static Shape shape;
    void *block = aligned_alloc(CACHE_LINE, block_bytes(count));
    void *scratch = count % 2 ? malloc(block_bytes(count)) : NULL; /* every other size streams */
    shape_init(&shape, kernel, game->numbers, count);
    shape.kernel->solve_block(&shape, game->ending, block, &(Children){0}, scratch);
    free(scratch);
    printf("%s=", kernel->name);
    for (int move = 0; move < count; move++)
        printf("%d", shape.kernel->is_lost(&shape, block,
                                           (((size_t)1 << count) - 1) ^ (size_t)1 << move));
    printf(":%" PRIu32 " ", checksum(&shape, block));
    free(block);
}

static void run_search(const Game *game, int count) {
    Search *state = search_new(game->numbers, count, game->ending);
    state->carry_on = always;
    state->memo = (Memo){calloc(BUCKET_ENTRIES << MEMO_BITS, sizeof(uint64_t)), false, MEMO_BITS};
    state->history = (History){calloc(1 << HISTORY_BITS, sizeof(uint32_t)), HISTORY_BITS};
    printf("search=");
    for (int move = 0; move < count; move++) {
        play(&state->board, find_kind(&state->board, game->numbers[move]));
        printf("%d", search(state) == LOSES);
        take_back(&state->board, 0);
    }
    free(state->memo.words);
    free(state->history.tallies);
    search_free(state);
}

int main(void) {
    const Kernel *kernels[] = {avx512_kernel(), avx2_kernel(), neon_kernel(),
                               portable_kernel(), wide_kernel()};
    Game game;
    int count, without_largest;
    while (scanf("%d %" SCNd64 " %d %d %" SCNd64, &count, &game.ending.spare, &without_largest,
                 &game.ending.horizon, &game.ending.finished) == 5) {
        game.ending.without_largest = without_largest;
        for (int i = 0; i < count; i++)
            if (scanf("%" SCNd64, &game.numbers[i]) != 1)
                return 1;
        for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
            if (kernels[i])
                run_blocks(kernels[i], &game, count);
        if (count <= MOST_SEARCHED)
            run_search(&game, count);
        printf("\n");
    }
    return 0;
}
