/* Which moves of a position need a search, and which of them to try first. */
#ifndef MOVES_H
#define MOVES_H

#include "board.h"
#include "memo.h"

/* For each sort of position, how many were searched and how many of those lost. It only orders
 * moves, so sorts may share a tally, and processes may overwrite each other's counts. */
typedef struct {
    _Atomic uint32_t *tallies;
    int bits; /* there are 2^bits of them */
} History;

enum { MIN_HISTORY_BITS = 1, MAX_HISTORY_BITS = 24 };

typedef struct {
    int kind;
    uint32_t tally; /* the child's index in the history */
    float promise;  /* the higher, the sooner the move is tried */
} Move;

/* The outcome for the player to move, if the ending or a closed form gives it at a glance. */
Answer at_a_glance(const Board *board);

/* Lists, ascending, the moves of an unfinished position that no closed form shows to lose, and
 * returns how many there are. If one is seen to win, sets `*wins` and lists only that one. */
int list_moves(const Board *board, Move *moves, bool *wins);

/* Sets each move's tally and promise. */
void rate_moves(const Board *board, History history, Move *moves, int count);

/* The same without the history: the largest number has the most promise. */
void rate_by_size(Move *moves, int count);

/* Removes and returns the move with the most promise. */
Move take_best(Move *moves, int count);

/* Counts the outcome of the position after a rated move. */
void learn(History history, Move move, Answer child);

#endif
