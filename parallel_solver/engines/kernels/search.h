/* The search kernel: a depth-first search over 64-bit masks of the numbers left. */
#ifndef SEARCH_H
#define SEARCH_H

#include "ending.h"

#include <stdatomic.h>

enum { BUCKET_ENTRIES = 4, MIN_BUCKET_BITS = 9 };

typedef enum { UNKNOWN, WINS, LOSES } Answer;

typedef struct {
    _Atomic uint64_t entry[BUCKET_ENTRIES];
} Bucket;

/* A hash table of solved positions, which several processes may fill at once. */
typedef struct {
    Bucket *buckets;
    int bits; /* there are 2^bits buckets */
} Memo;

typedef struct {
    int64_t numbers[MAX_NUMBERS]; /* ascending */
    uint64_t repeats;             /* the numbers that equal the one before */
    Ending ending;
    Memo memo;
    bool (*carry_on)(void *context); /* asked every few milliseconds */
    void *context;
    uint64_t nodes;
} Search;

Answer recall(Memo memo, uint64_t left);

/* UNKNOWN only when carry_on() said no. */
Answer search(Search *state, uint64_t left);

#endif
