/* The Python boundary: checks every argument and buffer, then calls a kernel without the GIL.
 * python.py has the same functions in Python, and documents them. */
#include "boundary.h"

#include "block.h"

#include <stdatomic.h>
#include <string.h>

enum { FREE, CLAIMED, DONE };
enum { KERNELS = 4 };
static const int64_t MAX_VALUE = INT64_C(1) << 55; /* sums stay far from overflow */
static const char CAPSULE[] = "parallel_solver.shape";

bool require(bool condition, const char *complaint) {
    if (!condition && !PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError, complaint);
    return condition;
}

/* Returns how many numbers there are, or -1 with an error set. */
int read_numbers(PyObject *tuple, int64_t *numbers, int most) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (!require(count >= 0 && count <= most, "too many numbers"))
        return -1;
    for (Py_ssize_t i = 0; i < count; i++) {
        numbers[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
        if (!require(numbers[i] >= (i ? numbers[i - 1] : 1) && numbers[i] <= MAX_VALUE,
                     "numbers must be positive and ascending"))
            return -1;
    }
    return (int)count;
}

static int read_ending(PyObject *tuple, void *target) {
    long long spare, finished;
    int without_largest, horizon;
    if (!PyArg_ParseTuple(tuple, "LpiL", &spare, &without_largest, &horizon, &finished))
        return 0;
    *(Ending *)target = (Ending){spare, without_largest, horizon, finished};
    int64_t most = MAX_NUMBERS * MAX_VALUE;
    return require(spare >= -most && spare <= most && finished >= -most && finished <= most &&
                       horizon >= -2 * MAX_NUMBERS && horizon <= 2 * MAX_NUMBERS,
                   "ending out of range");
}

bool aligned(const Py_buffer *buffer) {
    return require((uintptr_t)buffer->buf % sizeof(uint64_t) == 0, "misaligned buffer");
}

/* Returns NULL with an error set unless the slot lies inside the table. */
static void *find_block(const Py_buffer *table, const Shape *shape, Py_ssize_t slot) {
    size_t size = block_bytes(shape->count), slots = (size_t)table->len / size;
    if (!aligned(table) || !require(slot >= 0 && (size_t)slot < slots, "slot outside the table"))
        return NULL;
    return (char *)table->buf + (size_t)slot * size;
}

static bool find_children(Children *children, const Py_buffer *table, const Shape *shape,
                          PyObject *slots) {
    if (!require(PyList_Size(slots) <= MAX_NUMBERS, "too many children"))
        return false;
    for (children->count = 0; children->count < PyList_Size(slots); children->count++) {
        Py_ssize_t slot = PyLong_AsSsize_t(PyList_GetItem(slots, children->count));
        if (!(children->block[children->count] = find_block(table, shape, slot)))
            return false;
    }
    return true;
}

/* Fills `found` with the kernels that this processor runs, fastest first. */
static int list_kernels(const Kernel *found[KERNELS]) {
    const Kernel *all[KERNELS] = {avx512_kernel(), avx2_kernel(), neon_kernel(), portable_kernel()};
    int count = 0;
    for (int i = 0; i < KERNELS; i++)
        if (all[i])
            found[count++] = all[i];
    return count;
}

/* Returns NULL with an error set unless this processor runs a kernel of that name. */
static const Kernel *find_kernel(const char *name) {
    const Kernel *kernels[KERNELS];
    for (int i = list_kernels(kernels) - 1; i >= 0; i--)
        if (strcmp(kernels[i]->name, name) == 0)
            return kernels[i];
    require(false, "no such kernel");
    return NULL;
}

static PyObject *py_names(PyObject *self, PyObject *unused) {
    const Kernel *kernels[KERNELS];
    int count = list_kernels(kernels);
    PyObject *names = PyTuple_New(count);
    for (int i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(kernels[i]->name);
        if (!name || PyTuple_SetItem(names, i, name) < 0)
            Py_CLEAR(names);
    }
    return names;
}

static void free_shape(PyObject *capsule) {
    PyMem_Free(PyCapsule_GetPointer(capsule, CAPSULE));
}

static PyObject *py_shape(PyObject *self, PyObject *args) {
    const char *name;
    PyObject *tuple;
    int64_t numbers[MAX_BLOCK_NUMBERS];
    if (!PyArg_ParseTuple(args, "sO!", &name, &PyTuple_Type, &tuple))
        return NULL;
    const Kernel *kernel = find_kernel(name);
    int count = kernel ? read_numbers(tuple, numbers, MAX_BLOCK_NUMBERS) : -1;
    if (count < 0)
        return NULL;
    Shape *shape = PyMem_Malloc(sizeof *shape);
    if (!shape)
        return PyErr_NoMemory();
    shape_init(shape, kernel, numbers, count);
    PyObject *capsule = PyCapsule_New(shape, CAPSULE, free_shape);
    if (!capsule)
        PyMem_Free(shape);
    return capsule;
}

static int read_shape(PyObject *capsule, void *target) {
    return (*(Shape **)target = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static PyObject *py_block_bytes(PyObject *self, PyObject *args) {
    int count;
    if (!PyArg_ParseTuple(args, "i", &count) ||
        !require(count >= 0 && count <= MAX_BLOCK_NUMBERS, "too many numbers"))
        return NULL;
    return PyLong_FromSize_t(block_bytes(count));
}

static PyObject *py_solve_block(PyObject *self, PyObject *args) {
    Shape *shape;
    Ending ending;
    Py_buffer table, scratch = {0};
    Py_ssize_t slot;
    PyObject *slots;
    if (!PyArg_ParseTuple(args, "O&O&w*nO!|w*", read_shape, &shape, read_ending, &ending, &table,
                          &slot, &PyList_Type, &slots, &scratch))
        return NULL;
    Children children;
    void *block = find_block(&table, shape, slot), *work = NULL;
    bool valid = block && find_children(&children, &table, shape, slots);
    if (valid && scratch.len)
        valid = (work = find_block(&scratch, shape, 0)) &&
                require((uintptr_t)block % CACHE_LINE == 0, "misaligned for streaming");
    if (valid) {
        PyThreadState *thread = PyEval_SaveThread();
        atomic_thread_fence(memory_order_acquire); /* the caller saw the children DONE */
        shape->kernel->solve_block(shape, ending, block, &children, work);
        PyEval_RestoreThread(thread);
    }
    PyBuffer_Release(&table);
    PyBuffer_Release(&scratch);
    return valid ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_is_lost(PyObject *self, PyObject *args) {
    Shape *shape;
    Py_buffer table;
    Py_ssize_t slot, position;
    if (!PyArg_ParseTuple(args, "O&w*nn", read_shape, &shape, &table, &slot, &position))
        return NULL;
    const void *block = find_block(&table, shape, slot);
    PyObject *lost = NULL;
    atomic_thread_fence(memory_order_acquire); /* the caller saw the block DONE */
    if (block && require(!((size_t)position >> shape->count), "position outside the block"))
        lost = PyBool_FromLong(shape->kernel->is_lost(shape, block, (size_t)position));
    PyBuffer_Release(&table);
    return lost;
}

static PyObject *py_unpack(PyObject *self, PyObject *args) {
    Shape *shape;
    Py_buffer table, bits;
    Py_ssize_t slot;
    if (!PyArg_ParseTuple(args, "O&w*nw*", read_shape, &shape, &table, &slot, &bits))
        return NULL;
    const void *block = find_block(&table, shape, slot);
    bool valid = block && aligned(&bits) &&
                 require((size_t)bits.len >= unpacked_bytes(shape->count), "buffer too small");
    if (valid)
        shape->kernel->unpack(shape, block, bits.buf);
    PyBuffer_Release(&table);
    PyBuffer_Release(&bits);
    return valid ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_count_bits(PyObject *self, PyObject *args) {
    const char *name;
    Py_buffer bits;
    if (!PyArg_ParseTuple(args, "sy*", &name, &bits))
        return NULL;
    uint64_t counts[MAX_BLOCK_NUMBERS + 1] = {0};
    const Kernel *kernel = find_kernel(name);
    bool whole_limbs = bits.len % 8 == 0 && bits.len <= (1 << MAX_BLOCK_NUMBERS) / 8;
    bool valid = kernel && require(whole_limbs, "not the size of a block");
    if (valid)
        kernel->count_bits(counts, bits.buf, (size_t)bits.len / 8);
    PyBuffer_Release(&bits);
    PyObject *list = valid ? PyList_New(MAX_BLOCK_NUMBERS + 1) : NULL;
    for (int k = 0; list && k <= MAX_BLOCK_NUMBERS; k++) {
        PyObject *count = PyLong_FromUnsignedLongLong(counts[k]);
        if (!count || PyList_SetItem(list, k, count) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *change_state(PyObject *args, uint8_t from, uint8_t to) {
    Py_buffer states;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(args, "w*n", &states, &index))
        return NULL;
    PyObject *changed = NULL;
    if (require(index >= 0 && index < states.len, "no such state")) {
        _Atomic uint8_t *state = (_Atomic uint8_t *)states.buf + index;
        changed = PyBool_FromLong(atomic_compare_exchange_strong(state, &from, to));
    }
    PyBuffer_Release(&states);
    return changed;
}

static PyObject *py_claim(PyObject *self, PyObject *args) {
    return change_state(args, FREE, CLAIMED);
}

static PyObject *py_finish(PyObject *self, PyObject *args) {
    return change_state(args, CLAIMED, DONE);
}

static PyMethodDef METHODS[] = {
    {"names", py_names, METH_NOARGS, NULL},
    {"shape", py_shape, METH_VARARGS, NULL},
    {"block_bytes", py_block_bytes, METH_VARARGS, NULL},
    {"solve_block", py_solve_block, METH_VARARGS, NULL},
    {"is_lost", py_is_lost, METH_VARARGS, NULL},
    {"unpack", py_unpack, METH_VARARGS, NULL},
    {"count_bits", py_count_bits, METH_VARARGS, NULL},
    {"mark_length", py_mark_length, METH_VARARGS, NULL},
    {"grundy", py_grundy, METH_VARARGS, NULL},
    {"grundy_with_reuse", py_grundy_with_reuse, METH_VARARGS, NULL},
    {"claim", py_claim, METH_VARARGS, NULL},
    {"finish", py_finish, METH_VARARGS, NULL},
    {"game", py_game, METH_VARARGS, NULL},
    {"order", py_order, METH_VARARGS, NULL},
    {"search", py_search, METH_VARARGS, NULL},
    {"recall", py_recall, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot SLOTS[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED}, /* the module has no state of its own */
#endif
    {0, NULL},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_methods = METHODS,
                             .m_slots = SLOTS};

PyMODINIT_FUNC PyInit__native(void) {
    return PyModuleDef_Init(&MODULE);
}
