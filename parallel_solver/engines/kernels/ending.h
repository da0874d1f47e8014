/* The one description of a game's rule that the kernels see; position.py derives it. */
#ifndef ENDING_H
#define ENDING_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_NUMBERS = 64 };

/* Which positions are won before any child is looked at, by the numbers left in the pool. */
typedef struct {
    int64_t spare;        /* A position is won if the numbers left sum to no more than this. */
    bool without_largest; /* If set, that sum leaves out the largest number. */
    int horizon;          /* A position is won if fewer numbers than this are left. */
    int64_t finished;     /* With exactly `horizon` left, it is won if their sum is above this. */
} Ending;

#endif
