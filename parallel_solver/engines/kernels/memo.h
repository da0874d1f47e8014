/* The positions that a search has solved, by key. Several processes may fill a memo at once. */
#ifndef MEMO_H
#define MEMO_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { UNKNOWN, WINS, LOSES } Answer;

enum { ANSWER_BITS = 2, ANSWERS_PER_WORD = 64 / ANSWER_BITS, WORTH_BITS = 6 };
enum { BUCKET_ENTRIES = 4, MIN_BUCKET_BITS = ANSWER_BITS + WORTH_BITS };

/* Either a hash table, or dense: an answer for every key, in the order of the keys. */
typedef struct {
    _Atomic uint64_t *words;
    bool dense;
    int bits; /* a hash table has 2^bits buckets */
} Memo;

/* One-to-one, so the bucket (the top bits) and the rest of the hash make up the full key. An
 * entry is that rest, then its worth, then the answer: one atomic word. */
static inline uint64_t hash(uint64_t key) {
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    key *= odd;
    return (key ^ key >> 32) * odd;
}

/* The key's word in a dense memo, or the first word of its bucket. */
static inline _Atomic uint64_t *place_of(Memo memo, uint64_t key) {
    return memo.words +
           (memo.dense ? key / ANSWERS_PER_WORD : (hash(key) >> (64 - memo.bits)) * BUCKET_ENTRIES);
}

static inline Answer recall(Memo memo, uint64_t key) {
    _Atomic uint64_t *place = place_of(memo, key);
    if (memo.dense) {
        uint64_t word = atomic_load_explicit(place, memory_order_relaxed);
        return (Answer)((word >> key % ANSWERS_PER_WORD * ANSWER_BITS) % (1 << ANSWER_BITS));
    }
    uint64_t rest = hash(key) << memo.bits;
    for (int i = 0; i < BUCKET_ENTRIES; i++) {
        uint64_t entry = atomic_load_explicit(place + i, memory_order_relaxed);
        if (entry && !((entry ^ rest) >> memo.bits))
            return (Answer)(entry % (1 << ANSWER_BITS));
    }
    return UNKNOWN;
}

/* In a hash table, the answer takes the place of the one that took the least work to find. */
static inline void remember(Memo memo, uint64_t key, Answer answer, uint64_t work) {
    _Atomic uint64_t *place = place_of(memo, key);
    if (memo.dense) {
        uint64_t bits = (uint64_t)answer << key % ANSWERS_PER_WORD * ANSWER_BITS;
        atomic_fetch_or_explicit(place, bits, memory_order_relaxed);
        return;
    }
    int victim = 0;
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < BUCKET_ENTRIES; i++) {
        uint64_t entry = atomic_load_explicit(place + i, memory_order_relaxed);
        if (entry % (1 << MIN_BUCKET_BITS) < least) {
            least = entry % (1 << MIN_BUCKET_BITS);
            victim = i;
        }
    }
    uint64_t worth = (uint64_t)(63 - __builtin_clzll(work | 1));
    uint64_t entry = hash(key) << memo.bits | worth << ANSWER_BITS | answer;
    atomic_store_explicit(place + victim, entry, memory_order_relaxed);
}

#endif
