/* The extension's entry point. One library holds sixphase._native and every other native module. */
#include "native.h"

/* SWIG's entry point, for sixphase._raw. */
PyObject *PyInit_raw(void);

static sp_submodule *submodules;

void sp_register(sp_submodule *submodule) {
    submodule->next = submodules;
    submodules = submodule;
}

PyObject *sp_import(PyObject **cache, const char *module, const char *name) {
    PyObject *known = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
    if (known) {
        return known;
    }
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *found = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    if (found && !__atomic_compare_exchange_n(cache, &known, found, false, __ATOMIC_ACQ_REL,
                                              __ATOMIC_ACQUIRE)) {
        Py_DECREF(found);
        return known;
    }
    return found;
}

/* Takes over the reference to a module, which is null if it could not be made. */
static int publish(const char *name, PyObject *module) {
    int result = module ? PyDict_SetItemString(PyImport_GetModuleDict(), name, module) : -1;
    Py_XDECREF(module);
    return result;
}

static PyObject *make_raw_module(void) {
    static PyObject *spec_type;
    PyModuleDef *definition = (PyModuleDef *)PyInit_raw();
    if (!definition || !sp_import(&spec_type, "importlib.machinery", "ModuleSpec")) {
        return NULL;
    }
    PyObject *spec = PyObject_CallFunction(spec_type, "sO", "sixphase._raw", Py_None);
    PyObject *module = spec ? PyModule_FromDefAndSpec(definition, spec) : NULL;
    Py_XDECREF(spec);
    if (module && PyModule_ExecDef(module, definition) < 0) {
        Py_CLEAR(module);
    }
    return module;
}

static PyObject *make_submodule(sp_submodule *submodule) {
    PyObject *module = PyModule_Create(&submodule->definition);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) {
        Py_CLEAR(module);
    }
#endif
    if (module && submodule->fill && submodule->fill(module) < 0) {
        Py_CLEAR(module);
    }
    return module;
}

static int fill(PyObject *module) {
    /* It refuses abstract classes and stray arguments, as for any class written in Python. */
    sp_emitter_type.tp_new = PyBaseObject_Type.tp_new;
    PyTypeObject *types[] = {&sp_object_type, &sp_emitter_type, &sp_handle_type,
                             &sp_timer_handle_type, &sp_loop_type};
    for (size_t i = 0; i < SP_COUNT(types); i++) {
        if (PyModule_AddType(module, types[i]) < 0) {
            return -1;
        }
    }
    if (sp_loop_init() < 0) {
        return -1;
    }
    for (sp_submodule *each = submodules; each; each = each->next) {
        if (publish(each->definition.m_name, make_submodule(each)) < 0) {
            return -1;
        }
    }
    return publish("sixphase._raw", make_raw_module());
}

PyMODINIT_FUNC PyInit__native(void) { /* NOLINT(bugprone-reserved-identifier) */
    static sp_submodule native = {
        .definition = {PyModuleDef_HEAD_INIT, .m_name = "sixphase._native", .m_size = -1},
        .fill = fill};
    return make_submodule(&native);
}
