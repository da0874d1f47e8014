/* The one description of a game's rule that the kernels see; position.py derives it. */
#ifndef ENDING_H
#define ENDING_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_NUMBERS = 64 };

/* Which positions are won before any child is looked at, by the numbers left in the pool. */
typedef struct {
    int64_t spare;        /* won: their sum is at most this ... */
    bool without_largest; /* ... not counting the largest of them, if set */
    int horizon;          /* won: fewer than this many are left, or exactly this many ... */
    int64_t finished;     /* ... and their sum is more than this */
} Ending;

#endif
