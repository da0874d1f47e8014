/* The search kernel: a memoized depth-first search of single positions, best move first. */
#ifndef SEARCH_H
#define SEARCH_H

#include "moves.h"

/* A position on the path that is being searched. The path is on the heap, as it may be too long
 * for a thread's stack. */
typedef struct {
    Move *moves; /* those not tried yet */
    int count;
    Move trying;
    uint64_t key, work_before;
} Frame;

typedef struct {
    Memo memo;
    History history;
    bool (*carry_on)(void *context); /* asked every few milliseconds */
    void *context;
    uint64_t work, next_check; /* in moves that were looked at */
    Frame *frames;
    Move *moves;
    Board board;
} Search;

/* A search of up to MAX_SEARCHED ascending numbers, or NULL if there is no memory. The caller
 * sets its memo, history and carry_on. */
Search *search_new(const int64_t *numbers, int count, Ending ending);

void search_free(Search *state);

/* The board's outcome for the player to move, if it takes no search. */
Answer look_up(const Search *state);

/* The board's outcome. UNKNOWN only when carry_on() said no. The board ends as it began. */
Answer search(Search *state);

/* Leaves in `state->moves` those that may win, best first, and returns how many there are. */
int order_moves(Search *state);

#endif
