// Code generated from the project's version. DO NOT EDIT.

package raw

/*
#if defined SIX_VERSION_MAJOR && SIX_VERSION_MAJOR * 1000 + SIX_VERSION_MINOR < 0 * 1000 + 1
#error sixphase needs libsixphase 0.1 or later. In a clone of sixphase: cmake -B build/c && cmake --build build/c && sudo cmake --install build/c
#endif
*/
import "C"
