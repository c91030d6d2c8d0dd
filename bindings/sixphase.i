/* The raw layer of every SWIG binding: all of <sixphase.h>, with the typemaps of one language. */
%module raw

%{
#include <sixphase.h>
%}

/* The typemaps convert these to the language's own values. */
%ignore six_value;
%ignore six_slice;
%ignore six_header;

#ifdef SWIGPYTHON
%include "python/typemaps.i"
#endif
#ifdef SWIGGO
%include "go/typemaps.i"
#endif

%include <sixphase.h>
