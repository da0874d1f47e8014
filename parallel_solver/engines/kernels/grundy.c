/* Grundy values. python_grundy.py has the same functions in Python, and documents them.
 *
 * A set of values is a word with a bit for each. A position's children give such a set, and its own
 * value is the lowest bit that is missing there. The compiler vectorises these plain loops. */
#include "boundary.h"

#include "block.h"

#include <string.h>

enum { GROUP = 8, LOW_NUMBERS = 11, BLOCK = 1 << LOW_NUMBERS };
enum { STRETCH_NUMBERS = 16, STRETCH = 1 << STRETCH_NUMBERS, MOST_NUMBERS = 62, NO_MOVE = 31 };

#define INLINE static inline __attribute__((always_inline))

typedef struct {
    int64_t numbers[MOST_NUMBERS];
    int count;
    int64_t total, last_win;
    int64_t low_sums[BLOCK]; /* by the mask of the lowest numbers */
    uint8_t *values;
} Game;

/* On entry `sets` holds the values of the children outside the group, and on exit each position's
 * own. `total` and `last_win` are less the sum of the block's high numbers. */
INLINE void solve_group(uint32_t *sets, const int64_t *sums, int64_t total, int64_t last_win) {
#pragma GCC unroll 8
    for (int i = GROUP - 1; i >= 0; i--) {
        uint32_t seen = sets[i];
        for (int bit = 1; bit < GROUP; bit *= 2)
            seen |= i & bit ? 0 : sets[i | bit];
        sets[i] = ~seen & (seen + 1);
        if (sums[i] >= total)
            sets[i] = sums[i] <= last_win ? 1 : UINT32_C(1) << NO_MOVE;
    }
}

/* The same for a block. Once the upper half of any aligned part of it is solved, each position
 * there is a child of the one at the same place in the lower half. */
INLINE void solve_sets(uint32_t *sets, const int64_t *sums, int64_t total, int64_t last_win) {
    for (size_t end = BLOCK; end; end -= GROUP) {
        size_t start = end - GROUP, half = start & -start;
        solve_group(sets + start, sums + start, total, last_win);
        for (size_t group = start; group < start + half; group += GROUP) {
            uint32_t children[GROUP];
            memcpy(children, sets + group, sizeof children);
            for (size_t i = 0; i < GROUP; i++)
                sets[group - half + i] |= children[i];
        }
    }
}

/* The place of a word's only bit. Unlike a count of zeros, a float's exponent is vectorised. */
INLINE uint8_t only_value(uint32_t set) {
    enum { FRACTION_BITS = 23, BIAS = 127 };
    float power = (float)(int32_t)set;
    uint32_t bits;
    memcpy(&bits, &power, sizeof bits);
    return (uint8_t)((bits >> FRACTION_BITS) - BIAS);
}

INLINE void solve_block(const Game *game, size_t block) {
    uint32_t sets[BLOCK] = {0};
    int64_t high_sum = 0;
    for (int bit = LOW_NUMBERS; bit < game->count; bit++) {
        if (block >> bit & 1) {
            high_sum += game->numbers[bit];
            continue;
        }
        const uint8_t *children = game->values + (block | (size_t)1 << bit);
        for (int i = 0; i < BLOCK; i++)
            sets[i] |= UINT32_C(1) << (children[i] & NO_MOVE);
    }
    solve_sets(sets, game->low_sums, game->total - high_sum, game->last_win - high_sum);
    uint8_t *values = game->values + block;
    for (int i = 0; i < BLOCK; i++)
        values[i] = only_value(sets[i]);
}

INLINE void solve_stretch(const Game *game, size_t start) {
    for (size_t end = start + STRETCH; end > start; end -= BLOCK)
        solve_block(game, end - BLOCK);
}

#ifdef __x86_64__
__attribute__((target("avx2,bmi")))
#endif
static void solve_stretch_with_avx2(const Game *game, size_t start) {
    solve_stretch(game, start);
}

static void solve(Game *game, size_t start, bool with_avx2) {
    game->low_sums[0] = 0;
    for (int i = 1; i < BLOCK; i++)
        game->low_sums[i] = game->low_sums[i & (i - 1)] + game->numbers[__builtin_ctz(i)];
    if (with_avx2)
        solve_stretch_with_avx2(game, start);
    else
        solve_stretch(game, start);
}

PyObject *py_grundy(PyObject *self, PyObject *args) {
    const char *name;
    PyObject *tuple;
    long long total, last_win;
    Py_buffer values;
    Py_ssize_t start;
    if (!PyArg_ParseTuple(args, "sO!LLw*n", &name, &PyTuple_Type, &tuple, &total, &last_win,
                          &values, &start))
        return NULL;
    Game game = {.total = total, .last_win = last_win, .values = values.buf};
    game.count = read_numbers(tuple, game.numbers, MOST_NUMBERS);
    bool valid =
        require(game.count >= STRETCH_NUMBERS, "too few numbers") &&
        require(total > 0 && last_win >= 0, "total out of range") &&
        require(values.len == INT64_C(1) << game.count, "not a byte for each position") &&
        require(start >= 0 && start < values.len && start % STRETCH == 0, "no such stretch");
    if (valid) {
        PyThreadState *thread = PyEval_SaveThread();
        solve(&game, (size_t)start, avx2_kernel() && strcmp(name, "portable") != 0);
        PyEval_RestoreThread(thread);
    }
    PyBuffer_Release(&values);
    return valid ? Py_NewRef(Py_None) : NULL;
}

/* `seen_at` holds, for each value up to `count`, the last distance that had it as a child. */
static void solve_distances(const uint32_t *moves, size_t count, bool hit_wins, bool pass_wins,
                            uint32_t *values, size_t start, size_t stop, size_t *seen_at) {
    for (size_t distance = start; distance < stop; distance++) {
        size_t i = 0;
        for (; i < count && moves[i] < distance; i++)
            if (values[distance - moves[i]] <= count)
                seen_at[values[distance - moves[i]]] = distance;
        if (i < count && (pass_wins || (hit_wins && moves[i] == distance)))
            seen_at[0] = distance;
        uint32_t value = 0;
        while (value < count && seen_at[value] == distance)
            value++;
        values[distance] = value;
    }
}

PyObject *py_grundy_with_reuse(PyObject *self, PyObject *args) {
    Py_buffer moves, values;
    int hit_wins, pass_wins;
    Py_ssize_t start, stop;
    if (!PyArg_ParseTuple(args, "y*ppw*nn", &moves, &hit_wins, &pass_wins, &values, &start, &stop))
        return NULL;
    size_t count = (size_t)moves.len / sizeof(uint32_t), *seen_at = NULL;
    if (aligned(&moves) && aligned(&values) &&
        require(0 < start && start <= stop && (size_t)stop <= (size_t)values.len / sizeof(uint32_t),
                "no such distances") &&
        !(seen_at = PyMem_Calloc(count + 1, sizeof *seen_at)))
        PyErr_NoMemory();
    bool valid = seen_at != NULL;
    if (valid) {
        PyThreadState *thread = PyEval_SaveThread();
        solve_distances(moves.buf, count, hit_wins, pass_wins, values.buf, (size_t)start,
                        (size_t)stop, seen_at);
        PyEval_RestoreThread(thread);
    }
    PyMem_Free(seen_at);
    PyBuffer_Release(&moves);
    PyBuffer_Release(&values);
    return valid ? Py_NewRef(Py_None) : NULL;
}
