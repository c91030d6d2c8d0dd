/* How the ABI's patterns look from Go.
 *
 * SWIG matches a run of parameters only by their names. So the patterns for runs are macros, and
 * names.i, which tools/generate.sh makes from the headers, applies them to the names that occur. */

/* six_timer_start is TimerStart. SWIG would make each constant a variable that is fetched by a
 * call, so constants.go has them instead. */
%rename("%(regex:/^six_([a-z0-9]+)_?([a-z0-9]*)_?([a-z0-9]*)_?([a-z0-9]*)_?(.*)/\\u\\1\\u\\2\\u\\3\\u\\4\\u\\5/)s", %$isfunction) "";
%rename("$ignore", %$isenumitem) "";

%insert(cgo_comment_typedefs) %{
#cgo pkg-config: sixphase
%}

%insert(go_wrapper) %{
// Null stands for a null pointer where a function takes a string. It is told by its address.
var Null = string(make([]byte, 2))

func terminated(text string) string {
	if unsafe.StringData(text) == unsafe.StringData(Null) && len(text) == len(Null) {
		return ""
	}
	return text + "\x00"
}
%}

/* Numbers keep their width. */
%apply int { int32_t };
%typemap(gotype) int32_t "int32"
%apply unsigned int { uint32_t };
%typemap(gotype) uint32_t "uint32"
%apply long long { int64_t };
%apply unsigned long long { uint64_t, uintptr_t, size_t };

/* Objects, and the arrays of values and headers, are untyped pointers. */
%typemap(gotype) SWIGTYPE *, void *, char *out "unsafe.Pointer"
%typemap(imtype) SWIGTYPE *, void *, char *out "*byte"
%typemap(goin) SWIGTYPE *, void *, char *out "$result = (*byte)($input)"
%typemap(goout) SWIGTYPE *, void *, char *out "$result = unsafe.Pointer($input)"
%typemap(in) SWIGTYPE *, void *, char *out "$1 = ($1_ltype)$input;"
%typemap(out) SWIGTYPE *, void *, char *out "$result = (void *)$1;"
%typemap(freearg) char *out ""

%define OUTPUT(TYPE, GO)
%typemap(gotype) TYPE GO
%typemap(goin) TYPE "$result = (*byte)(unsafe.Pointer($input))"
%enddef
OUTPUT(SWIGTYPE **, "*unsafe.Pointer")
OUTPUT(int32_t *, "*int32")
OUTPUT(uint32_t *, "*uint32")
OUTPUT(int64_t *, "*int64")
OUTPUT(uint64_t *, "*uint64")

/* A string with a zero byte inside is refused, since C would read only a part of it. */
%typemap(gotype) const char * "string"
%typemap(imtype) const char * "string"
%typemap(goin) const char * "$result = terminated($input)"
%typemap(in) const char * %{
  $1 = $input.n ? $input.p : NULL;
  if ($1 && strlen($1) + 1 != (size_t)$input.n) return _Generic(_swig_go_result, char *: NULL, default: SIX_EINVAL);
%}
%typemap(freearg) const char * ""

/* Bytes cross as a string, because cgo refuses a slice that lies in a struct with pointers. */
%define SLICE(POINTER, SIZE)
%typemap(gotype) (POINTER, size_t SIZE) "[]byte"
%typemap(imtype) (POINTER, size_t SIZE) "string"
%typemap(goin) (POINTER, size_t SIZE) "$result = unsafe.String(unsafe.SliceData($input), len($input))"
%typemap(in) (POINTER, size_t SIZE) "$1 = $input.p; $2 = (size_t)$input.n;"
%typemap(freearg) (POINTER, size_t SIZE) ""
%enddef
%define POINTER_AND_SIZE(NAME, SIZE)
SLICE(const void *NAME, SIZE)
SLICE(const char *NAME, SIZE)
SLICE(char *NAME, SIZE)
%enddef

/* A callback is its user data alone. All share the functions given to Install. */
%{
static six_callback shared_callback;
static six_release shared_release;
static six_work shared_work;
%}
%inline %{
static void six_install(void *callback, void *release, void *work) {
  shared_callback = (six_callback)callback;
  shared_release = (six_release)release;
  shared_work = (six_work)work;
}
%}
%typemap(in, numinputs=0) six_work "$1 = shared_work;"
%typemap(in, numinputs=0) six_release "$1 = shared_release;"
%typemap(in, numinputs=0) six_callback "$1 = shared_callback;"

%include "names.i"
