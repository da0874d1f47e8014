/* What the files of the Python boundary share. Include it first. */
#ifndef BOUNDARY_H
#define BOUNDARY_H

#define PY_SSIZE_T_CLEAN
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED /* free-threaded Python has no stable ABI */
#define Py_LIMITED_API 0x030B0000
#endif
#include <Python.h>

#include <stdbool.h>
#include <stdint.h>

/* In module.c. */
bool require(bool condition, const char *complaint);
bool aligned(const Py_buffer *buffer);
int read_numbers(PyObject *tuple, int64_t *numbers, int most);

/* In grundy.c. */
PyObject *py_grundy(PyObject *self, PyObject *args);
PyObject *py_grundy_with_reuse(PyObject *self, PyObject *args);

/* In lengths.c. */
PyObject *py_mark_length(PyObject *self, PyObject *args);

/* In search_module.c. */
PyObject *py_game(PyObject *self, PyObject *args);
PyObject *py_search(PyObject *self, PyObject *args);
PyObject *py_recall(PyObject *self, PyObject *args);
PyObject *py_order(PyObject *self, PyObject *args);

#endif
