#include "search.h"

enum { NODES_PER_CHECK = 1 << 12, ANSWER_BITS = 2, COUNT_BITS = 7 };
_Static_assert(ANSWER_BITS + COUNT_BITS <= MIN_BUCKET_BITS, "an entry must hold its whole key");

typedef struct {
    int64_t score;
    int number; /* index into Search.numbers */
} Move;

/* One-to-one, so the bucket (the top bits) and the rest of the hash make up the full key. An
 * entry is that rest, then how many numbers are left, then the answer: one atomic word. */
static uint64_t hash(uint64_t left) {
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    left *= odd;
    return (left ^ left >> 32) * odd;
}

static Bucket *bucket_of(Memo memo, uint64_t left) {
    return memo.buckets + (hash(left) >> (64 - memo.bits));
}

Answer recall(Memo memo, uint64_t left) {
    Bucket *bucket = bucket_of(memo, left);
    uint64_t key = hash(left) << memo.bits;
    for (int i = 0; i < BUCKET_ENTRIES; i++) {
        uint64_t entry = atomic_load_explicit(&bucket->entry[i], memory_order_relaxed);
        if (entry && !((entry ^ key) >> memo.bits))
            return (Answer)(entry % (1 << ANSWER_BITS));
    }
    return UNKNOWN;
}

/* Takes the place of the entry with the fewest numbers left: the cheapest to solve again. */
static Answer remember(Memo memo, uint64_t left, Answer answer) {
    Bucket *bucket = bucket_of(memo, left);
    int victim = 0;
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < BUCKET_ENTRIES; i++) {
        uint64_t entry = atomic_load_explicit(&bucket->entry[i], memory_order_relaxed);
        uint64_t worth = entry % (1 << (ANSWER_BITS + COUNT_BITS));
        if (worth < least) {
            least = worth;
            victim = i;
        }
    }
    uint64_t count = (uint64_t)__builtin_popcountll(left);
    uint64_t entry = hash(left) << memo.bits | count << ANSWER_BITS | answer;
    atomic_store_explicit(&bucket->entry[victim], entry, memory_order_relaxed);
    return answer;
}

static int64_t smallest(const Search *state, uint64_t left) {
    return left ? state->numbers[__builtin_ctzll(left)] : 0;
}

static int64_t largest(const Search *state, uint64_t left) {
    return left ? state->numbers[63 - __builtin_clzll(left)] : 0;
}

static bool already_won(const Search *state, uint64_t left, int count, int64_t sum) {
    const Ending *ending = &state->ending;
    return sum - (ending->without_largest ? largest(state, left) : 0) <= ending->spare ||
           count < ending->horizon || (count == ending->horizon && sum > ending->finished);
}

static uint64_t without(uint64_t left, int number) {
    return left & ~(UINT64_C(1) << number);
}

/* Moves that hand over a won position are skipped, and so are further copies of a number. */
static int list_moves(const Search *state, uint64_t left, int64_t sum, Move *moves) {
    int found = 0, count = __builtin_popcountll(left);
    for (uint64_t rest = left & ~(left << 1 & state->repeats); rest; rest &= rest - 1) {
        int number = __builtin_ctzll(rest);
        uint64_t child = without(left, number);
        if (already_won(state, child, count - 1, sum - state->numbers[number]))
            continue;
        __builtin_prefetch(bucket_of(state->memo, child));
        moves[found++].number = number;
    }
    return found;
}

/* How likely a position is to lose; see score() in python.py. */
static int64_t score(const Search *state, uint64_t left, int64_t sum) {
    int64_t needed = sum - state->ending.spare, paired = 0;
    if (!state->ending.without_largest)
        needed -= smallest(state, left);
    while (left & (left - 1)) {
        int64_t low = smallest(state, left), before = paired;
        paired += low + largest(state, left);
        if (paired >= needed) {
            int64_t room = needed - 1 - (paired - low);
            if (room >= 0)
                return paired - needed < room ? paired - needed : room;
            return room > before - needed ? room : before - needed;
        }
        left = without(left & (left - 1), 63 - __builtin_clzll(left));
    }
    return paired - needed;
}

/* Removes and returns the move with the best score, the smaller number on a tie. */
static int take_best(Move *moves, int count) {
    int best = 0;
    for (int i = 1; i < count; i++)
        if (moves[i].score > moves[best].score ||
            (moves[i].score == moves[best].score && moves[i].number < moves[best].number))
            best = i;
    int number = moves[best].number;
    moves[best] = moves[count - 1];
    return number;
}

/* Solves a position that is not already won. */
static Answer descend(Search *state, uint64_t left, int64_t sum) {
    if (++state->nodes % NODES_PER_CHECK == 0 && !state->carry_on(state->context))
        return UNKNOWN;
    Move moves[MAX_NUMBERS];
    int count = list_moves(state, left, sum, moves), open = 0;
    for (int i = 0; i < count; i++) {
        Answer known = recall(state->memo, without(left, moves[i].number));
        if (known == LOSES)
            return remember(state->memo, left, WINS);
        if (known == UNKNOWN)
            moves[open++] = moves[i];
    }
    for (int i = 0; i < open; i++) {
        int number = moves[i].number;
        moves[i].score = score(state, without(left, number), sum - state->numbers[number]);
    }
    for (; open > 0; open--) {
        int number = take_best(moves, open);
        Answer child = descend(state, without(left, number), sum - state->numbers[number]);
        if (child != WINS)
            return child == LOSES ? remember(state->memo, left, WINS) : UNKNOWN;
    }
    return remember(state->memo, left, LOSES);
}

Answer search(Search *state, uint64_t left) {
    int64_t sum = 0;
    for (uint64_t rest = left; rest; rest &= rest - 1)
        sum += smallest(state, rest);
    if (already_won(state, left, __builtin_popcountll(left), sum))
        return remember(state->memo, left, WINS);
    Answer known = recall(state->memo, left);
    return known == UNKNOWN ? descend(state, left, sum) : known;
}
