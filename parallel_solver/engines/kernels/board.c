#include "board.h"

static void list_kinds(Board *board, const int64_t *numbers, int count) {
    Kind *kind = board->kind;
    int last = 0;
    kind[0] = (Kind){0};
    for (int i = 0; i < count; i++) {
        if (numbers[i] != kind[last].value) {
            kind[last].next = last + 1;
            kind[last + 1] = (Kind){.value = numbers[i], .previous = last};
            last++;
        }
        kind[last].copies++;
        board->sum += numbers[i];
    }
    board->kinds = kind[0].previous = last;
}

/* False if some mixed-radix key would not fit. */
static bool set_strides(Board *board) {
    for (Kind *kind = board->kind + 1; kind <= board->kind + board->kinds; kind++) {
        uint64_t span;
        if (__builtin_add_overflow(board->last_key, 1, &kind->stride) ||
            __builtin_mul_overflow(kind->stride, (uint64_t)kind->copies, &span) ||
            __builtin_add_overflow(board->last_key, span, &board->last_key))
            return false;
    }
    return true;
}

/* Where `terms` holds the number of multisets of `size` kinds below `kind`, kind 0 included. */
static int rank_term(const Board *board, int size, int kind) {
    return size * (board->kinds + 2) + kind;
}

/* Fills `terms` by Pascal's rule, and returns the largest size whose multisets all have a rank. */
static int set_rank_terms(Board *board) {
    uint64_t *terms = board->terms;
    int past = board->kinds + 1, size;
    for (int kind = 0; kind <= past; kind++)
        terms[kind] = 1;
    for (size = 1; size <= board->longest && rank_term(board, size, past) < MAX_RANK_TERMS;
         size++) {
        uint64_t *row = terms + rank_term(board, size, 0);
        const uint64_t *smaller = terms + rank_term(board, size - 1, 0);
        row[0] = 0;
        for (int kind = 1; kind <= past; kind++)
            if (__builtin_add_overflow(row[kind - 1], smaller[kind], &row[kind]))
                return size - 1;
    }
    return size - 1;
}

void board_init(Board *board, const int64_t *numbers, int count, Ending ending) {
    board->ending = ending;
    board->count = count;
    board->sum = board->depth = board->longest = 0;
    board->key = board->last_key = 0;
    list_kinds(board, numbers, count);
    for (int64_t sum = board->sum; board->longest < count && sum > ending.spare;)
        sum -= numbers[board->longest++];
    board->ranked = !set_strides(board);
    board->keyed_depth = board->ranked ? set_rank_terms(board) : count;
}

int find_kind(const Board *board, int64_t value) {
    int low = 0, high = board->kinds;
    while (low < high) {
        int middle = (low + high) / 2;
        if (board->kind[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    return board->kind[low].value == value && board->kind[low].copies ? low : 0;
}

void play(Board *board, int kind) {
    Kind *used = &board->kind[kind];
    if (--used->copies == 0) {
        board->kind[used->previous].next = used->next;
        board->kind[used->next].previous = used->previous;
    }
    if (board->ranked && board->depth < board->keyed_depth) {
        int at = board->depth;
        for (; at > 0 && board->descending[at - 1] < kind; at--)
            board->descending[at] = board->descending[at - 1];
        board->descending[at] = kind;
    }
    board->path[board->depth++] = kind;
    board->count--;
    board->sum -= used->value;
    board->key += used->stride;
}

void take_back(Board *board, int depth) {
    while (board->depth > depth) {
        int kind = board->path[--board->depth];
        Kind *used = &board->kind[kind];
        if (used->copies++ == 0)
            board->kind[used->previous].next = board->kind[used->next].previous = kind;
        if (board->ranked && board->depth < board->keyed_depth)
            for (int at = 0; at < board->depth; at++)
                if (board->descending[at] <= kind)
                    board->descending[at] = board->descending[at + 1];
        board->count++;
        board->sum += used->value;
        board->key -= used->stride;
    }
}

/* The combinatorial number system. Filled up with kind 0, whose terms are 0, all multisets have
 * the size `keyed_depth`, and each has a rank of its own. */
uint64_t rank_after(const Board *board, int kind) {
    uint64_t rank = 0;
    int size = board->keyed_depth, at = 0;
    for (; at < board->depth && board->descending[at] >= kind; at++)
        rank += board->terms[rank_term(board, size--, board->descending[at])];
    if (kind)
        rank += board->terms[rank_term(board, size--, kind)];
    for (; at < board->depth; at++)
        rank += board->terms[rank_term(board, size--, board->descending[at])];
    return rank;
}
