/* Runs the kernels without Python, so that they can be tested on another architecture.
 *
 * In, for each game:  count spare without_largest horizon finished number...
 * Out, for each kernel: its name, and a digit for each first move, 1 if the child loses.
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

static bool always(void *context) {
    return true;
}

static void run_blocks(const Kernel *kernel, const Game *game, int count) {
    static Shape shape;
    Square *block = malloc(block_squares(count) * sizeof *block);
    shape_init(&shape, game->numbers, count);
    solve_block(kernel, &shape, game->ending, block, &(Tiles){0});
    printf("%s=", kernel->name);
    for (int move = 0; move < count; move++)
        printf("%d", is_lost(block, (((size_t)1 << count) - 1) ^ (size_t)1 << move));
    printf(" ");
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
    const Kernel *kernels[] = {avx2_kernel(), neon_kernel(), portable_kernel()};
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
