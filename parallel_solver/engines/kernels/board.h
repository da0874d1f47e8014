/* The one position that a search changes as it goes, and its key in the memo.
 *
 * Equal numbers are one "kind". Kinds count from 1, ascending, and those that have a copy left
 * are linked in a ring through kind 0, which has the value 0:
 *
 *     numbers left   2 2 . 7      kind    0 1 2 3      ring  0 - 1 - 3 - 0
 *                                 value   0 2 5 7
 *                                 copies  0 2 0 1
 *
 * No two positions have the same key. The key counts the used copies of each kind in mixed
 * radix if that fits 64 bits. Otherwise it is the rank of the used kinds among all multisets
 * of up to `keyed_depth` kinds, and deeper positions have no key.
 */
#ifndef BOARD_H
#define BOARD_H

#include "ending.h"

enum { MAX_SEARCHED = 4096, MAX_KINDS = MAX_SEARCHED + 1, MAX_RANK_TERMS = 1 << 15 };

typedef struct {
    int64_t value;
    uint64_t stride; /* what one used copy adds to a mixed-radix key */
    int copies, next, previous;
} Kind;

typedef struct {
    Ending ending;
    int kinds;   /* how many there are, with or without a copy left */
    int count;   /* of the numbers left */
    int64_t sum; /* of the numbers left */
    int depth;   /* how many numbers are used */
    int longest; /* no unfinished position is deeper */
    int keyed_depth;
    bool ranked;
    uint64_t key, last_key; /* in mixed radix: this position's, and the largest of all */
    Kind kind[MAX_KINDS];
    int path[MAX_SEARCHED];         /* the used kinds, in the order of play */
    int descending[MAX_SEARCHED];   /* if ranked: the first `keyed_depth` of them, sorted */
    uint64_t terms[MAX_RANK_TERMS]; /* if ranked: see rank_term() */
} Board;

/* Takes up to MAX_SEARCHED ascending numbers. */
void board_init(Board *board, const int64_t *numbers, int count, Ending ending);

/* The kind that has this value and a copy left, or else 0. */
int find_kind(const Board *board, int64_t value);

/* Uses one copy of a kind that has one left. */
void play(Board *board, int kind);

/* Takes back the latest moves, until `depth` numbers are used. */
void take_back(Board *board, int depth);

uint64_t rank_after(const Board *board, int kind);

/* The key after one more move, or for kind 0 the position's own. Check `keyed_depth` first. */
static inline uint64_t key_after(const Board *board, int kind) {
    return board->ranked ? rank_after(board, kind) : board->key + board->kind[kind].stride;
}

#endif
