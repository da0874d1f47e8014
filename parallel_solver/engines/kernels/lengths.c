/* Writes the lengths of a table's block. python.py documents mark_length(). */
#include "boundary.h"

#include "block.h"

enum { LIMB_COUNTS = MAX_BLOCK_NUMBERS - LIMB_NUMBERS + 1, MAX_PLANES = 8 };

/* The bits of a limb whose positions hold one of `counts` numbers. */
static uint64_t layers_of(uint64_t counts) {
    uint64_t bits = 0;
    for (int k = 0; k <= LIMB_NUMBERS; k++)
        bits |= counts >> k & 1 ? LIMB_LAYERS[k] : 0;
    return bits;
}

static void mark_length(uint64_t *planes, size_t plane_count, const uint64_t *lost, size_t limbs,
                        uint64_t if_lost, uint64_t if_won, unsigned value) {
    uint64_t among_lost[LIMB_COUNTS], among_won[LIMB_COUNTS];
    for (int count = 0; count < LIMB_COUNTS; count++) {
        among_lost[count] = layers_of(if_lost >> count);
        among_won[count] = layers_of(if_won >> count);
    }
    int count = 0; /* of the bits set in i */
    for (size_t i = 0; i < limbs; i++) {
        uint64_t marked = (lost[i] & among_lost[count]) | (~lost[i] & among_won[count]);
        for (size_t plane = 0; marked && plane < plane_count; plane++) {
            uint64_t *limb = planes + plane * limbs + i;
            *limb = value >> plane & 1 ? *limb | marked : *limb & ~marked;
        }
        count += 1 - __builtin_ctzll(i + 1); /* the carry clears that many bits, and sets one */
    }
}

PyObject *py_mark_length(PyObject *self, PyObject *args) {
    Py_buffer planes, lost;
    unsigned long long if_lost, if_won;
    unsigned value;
    if (!PyArg_ParseTuple(args, "w*y*KKI", &planes, &lost, &if_lost, &if_won, &value))
        return NULL;
    bool whole_limbs =
        lost.len > 0 && lost.len % 8 == 0 && lost.len <= (1 << MAX_BLOCK_NUMBERS) / 8;
    bool valid = require(whole_limbs, "not the size of a block") && aligned(&planes) &&
                 aligned(&lost) &&
                 require(planes.len % lost.len == 0 && planes.len / lost.len <= MAX_PLANES,
                         "not the size of a block's planes");
    if (valid) {
        PyThreadState *thread = PyEval_SaveThread();
        mark_length(planes.buf, (size_t)(planes.len / lost.len), lost.buf, (size_t)lost.len / 8,
                    if_lost, if_won, value);
        PyEval_RestoreThread(thread);
    }
    PyBuffer_Release(&planes);
    PyBuffer_Release(&lost);
    return valid ? Py_NewRef(Py_None) : NULL;
}
